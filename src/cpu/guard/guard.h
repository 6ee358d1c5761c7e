// Gets a thread out of users' code that crashes, outlives its time or is interrupted.
//
// A signal handler jumps back to the guard. The code's destructors do not run, so what it had allocated
// leaks. Signals from outside any guard go to the handler that was there before.
#pragma once

#include <setjmp.h>
#include <time.h>

#include <atomic>
#include <string>

#include "cpu/library.h"

namespace tilestitch::cpu {

// Call it before any guard is used, and again whenever it is convenient: others may have removed the
// handlers.
void install_signal_handlers();

// A safe distance above the end of this thread's stack, or 0 if the caller is running on some other stack.
uintptr_t stack_floor();

// Makes one thread look at its guard after a delay. Copies are safe to use in a signal handler, even once the
// thread is gone.
class Alarm {
 public:
  // Also gives the thread a stack for the handlers. Throws RunError.
  static Alarm of_this_thread();

  // 0 cancels.
  void ring_after(int64_t nanos) const noexcept;

 private:
  timer_t timer_{};
};

// Guards nest: the thread that runs a program also runs kernels.
struct Guard {
  enum class Cause { Signal, StackOverflow, Alarm };

  // A program calls the runtime, which must not be left half-way, so its guard is given the program's code.
  explicit Guard(const std::atomic<bool>* interrupted, const CodeRange* program = nullptr);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  // "crashed: it touched address 0x0, ...", after a jump for a cause other than Alarm.
  std::string describe_crash() const;

  sigjmp_buf landing;  // Set with sigsetjmp(landing, 0).
  const Alarm alarm = Alarm::of_this_thread();
  const std::atomic<bool>* const interrupted;
  const CodeRange* const program;
  Guard* const outer;
  // Only then may an alarm jump. Elsewhere the runner may hold a lock, even while it is in another library.
  volatile bool in_kernel = false;
  volatile bool timed = false;  // The alarm was set for a time limit, which has passed if it rings.

  // Set by the handler.
  volatile int postponed = 0;
  volatile Cause cause = Cause::Signal;
  volatile int signal = 0;
  volatile uintptr_t address = 0;
  volatile uintptr_t instruction = 0;
};

}  // namespace tilestitch::cpu
