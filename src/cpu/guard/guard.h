// Gets a thread out of a user's code that crashes, outlives its time or is interrupted.
//
// A signal handler jumps back to the guard. The user's destructors do not run, so what they would have freed
// leaks. Our own code is never left that way:
// - An alarm jumps only from the user's own instructions. If it finds the thread elsewhere (in the runtime,
//   the tile library, the checker or the C library) it sets a trap, which springs when that call returns.
//   The one exception is a thread at depth 0 that makes no progress for 50 ms, as on a mutex of the user's.
// - A fault jumps only at depth 0 (base/runtime_depth.h). The copy loop of a tile instruction runs at that
//   depth, since it follows the user's pointers. It owns nothing but the locks that abandon_cores() frees.
#pragma once

#include <setjmp.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "base/runtime_depth.h"
#include "cpu/guard/alarm.h"
#include "cpu/guard/user_code.h"
#include "schedule/scheduler.h"

namespace tilestitch::cpu {

class Guard;

// Puts back those of the guard's handlers that the host has replaced. Safe in a signal handler.
void claim_signals() noexcept;
// The same for SIGSEGV alone, and for the rest only if that one was gone.
void claim_signals_quickly() noexcept;

// What a thread needs to run guarded code.
class GuardedThread {
 public:
  // Makes it at the thread's first call. Throws RunError or std::bad_alloc.
  static GuardedThread& current();
  ~GuardedThread();

  RuntimeDepth& depth;
  Alarm alarm;
  std::atomic<Guard*> guard{nullptr};  // The innermost.

 private:
  GuardedThread();

  std::unique_ptr<char[]> handler_stack_;
  std::optional<unsigned> generation_;  // Of the alarm, once there is one: a forked child inherits no timers.
};

// What the guards of one run share.
struct GuardedRun {
  UserCode* code = nullptr;
  schedule::Scheduler* scheduler = nullptr;
  const std::atomic<bool>* interrupted = nullptr;

  bool is_interrupted() const { return interrupted != nullptr && *interrupted; }
};

// Guards nest: the thread that runs a program also runs kernels.
class Guard {
 public:
  // `patience` is how many alarms, a millisecond apart, it lets pass before it acts.
  Guard(GuardedThread& thread, GuardedRun run, int patience);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  // False if the action was left by a jump. It must lower the depth itself, around the user's code.
  template <class Action>
  [[gnu::noinline]] bool completes(const Action& action) {
    const auto restores_depth = DepthScope::runtime(thread_.depth);
    if (sigsetjmp(landing_, 0) != 0) return false;
    action();
    return true;
  }

  void start_timeout(int64_t nanos);
  void end_timeout() { deadline_.store(0, std::memory_order_relaxed); }
  // Whether an alarm found that the time was up, or that the run was interrupted.
  bool was_alarmed() const { return alarms_ > 0; }

  // After a jump.
  bool crashed() const { return crash_.signal != 0; }
  uintptr_t crashed_at() const { return crash_.instruction; }
  // "crashed with a segmentation fault ..."
  std::string describe_crash() const;

  static bool on_fault(int signal, siginfo_t* info, void* context);
  static bool on_alarm(int signal, siginfo_t* info, void* context);

 private:
  struct Crash {
    int signal = 0;
    uintptr_t address = 0;
    uintptr_t instruction = 0;
    bool is_stack_overflow = false;
  };

  static Guard* innermost();
  bool is_due() const;
  bool is_in_user_call() const { return thread_.depth.load(std::memory_order_relaxed) == 0; }
  bool stays_blocked_at(uintptr_t instruction);
  void stop(const void* context);
  [[noreturn]] void jump(const void* context);

  GuardedThread& thread_;
  const GuardedRun run_;
  const int patience_;
  Guard* const outer_;
  sigjmp_buf landing_;
  std::atomic<int64_t> deadline_{0};
  bool has_set_alarm_ = false;

  // Written by the handlers.
  std::atomic<int> alarms_{0};
  Crash crash_;
  int times_blocked_ = 0;
  uintptr_t blocked_at_ = 0;
  uint64_t traps_cleared_ = 0;
};

}  // namespace tilestitch::cpu
