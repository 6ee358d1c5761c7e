#include "cpu/guard/guard.h"

#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <optional>

#include <fmt/format.h>

#include <tilestitch/error.h>

#include "base/fork.h"
#include "schedule/task.h"

namespace tilestitch::cpu {
namespace {

constexpr std::array kFaultSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
constexpr int64_t kPostponeNanos = 1'000'000;
// Code that is in the C library at every look is blocked there, and holds none of its locks.
constexpr int kMostPostponements = 50;
constexpr size_t kHandlerStackBytes = 256 << 10;
// A fault this close to the stack pointer is the stack's guard page.
constexpr intptr_t kStackReach = 128 << 10;

// What the runtime, and a kernel that it runs meanwhile, may need of the stack below a program's call.
constexpr size_t kStackMargin = 256 << 10;

// A thread_local of a loaded library may allocate at a thread's first access, which a signal handler must
// not.
pthread_key_t guard_key;

Guard* current_guard() {
  return static_cast<Guard*>(pthread_getspecific(guard_key));
}

struct sigaction previous_actions[NSIG];
CodeRange own_code;
CodeRange c_library;

int alarm_signal() {
  return SIGRTMIN + 6;
}

struct Registers {
  uintptr_t instruction;
  uintptr_t stack;
};

Registers registers(const void* context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  return {static_cast<uintptr_t>(machine.gregs[REG_RIP]), static_cast<uintptr_t>(machine.gregs[REG_RSP])};
#else
  return {machine.pc, machine.sp};
#endif
}

void pass_on(int signal, siginfo_t* info, void* context) {
  const struct sigaction& previous = previous_actions[signal];
  const bool is_fault = info->si_code > 0;
  if (previous.sa_handler == SIG_DFL || (previous.sa_handler == SIG_IGN && is_fault)) {
    ::signal(signal, SIG_DFL);
    raise(signal);
  } else if ((previous.sa_flags & SA_SIGINFO) != 0) {
    previous.sa_sigaction(signal, info, context);
  } else if (previous.sa_handler != SIG_IGN) {
    previous.sa_handler(signal);
  }
}

void on_fault(int signal, siginfo_t* info, void* context) {
  Guard* guard = current_guard();
  const Registers at = registers(context);
  const bool from_this_thread = info->si_code > 0 || (info->si_code == SI_TKILL && info->si_pid == getpid());
  if (guard == nullptr || !from_this_thread || own_code.contains(at.instruction)) {
    return pass_on(signal, info, context);
  }
  guard->signal = signal;
  guard->address = info->si_code > 0 ? reinterpret_cast<uintptr_t>(info->si_addr) : 0;
  guard->instruction = at.instruction;
  const bool is_overflow =
      signal == SIGSEGV && std::abs(static_cast<intptr_t>(guard->address - at.stack)) < kStackReach;
  guard->cause = is_overflow ? Guard::Cause::StackOverflow : Guard::Cause::Signal;
  siglongjmp(guard->landing, 1);
}

void on_alarm(int signal, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != previous_actions) {
    return pass_on(signal, info, context);
  }
  Guard* guard = current_guard();
  if (guard == nullptr || !(guard->timed || (guard->interrupted != nullptr && *guard->interrupted))) return;

  // A program that still submits is unwound by an exception, which is cleaner, so it gets time for that.
  const uintptr_t at = registers(context).instruction;
  const bool out_of_patience = guard->postponed >= kMostPostponements;
  const bool can_leave_kernel =
      guard->in_kernel && !own_code.contains(at) && (out_of_patience || !c_library.contains(at));
  const bool can_leave_program = guard->program != nullptr && out_of_patience && guard->program->contains(at);
  if (can_leave_kernel || can_leave_program) {
    guard->cause = Guard::Cause::Alarm;
    siglongjmp(guard->landing, 1);
  }
  guard->postponed = guard->postponed + 1;
  guard->alarm.ring_after(kPostponeNanos);
}

// A handler that was installed over ours may call ours, so ours goes back only where none is left.
void install(int signal, void (*handler)(int, siginfo_t*, void*), bool first_time) {
  struct sigaction current {};
  sigaction(signal, nullptr, &current);
  if (!first_time && current.sa_handler != SIG_DFL) return;
  previous_actions[signal] = current;
  struct sigaction ours {};
  ours.sa_sigaction = handler;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  sigaction(signal, &ours, nullptr);
}

class ThreadResources {
 public:
  ThreadResources() {
    stack_t current;
    sigaltstack(nullptr, &current);
    if ((current.ss_flags & SS_DISABLE) == 0) return;
    stack_.reset(new char[kHandlerStackBytes]);
    const stack_t ours{stack_.get(), 0, kHandlerStackBytes};
    sigaltstack(&ours, nullptr);
  }

  ~ThreadResources() {
    if (has_timer()) timer_delete(timer_);
    stack_t current;
    sigaltstack(nullptr, &current);
    const stack_t none{nullptr, SS_DISABLE, 0};
    if (stack_ && current.ss_sp == stack_.get()) sigaltstack(&none, nullptr);
  }

  timer_t timer() {
    if (has_timer()) return timer_;
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = alarm_signal();
    event.sigev_value.sival_ptr = previous_actions;
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
      throw RunError(fmt::format("cannot create a timer: {}; raise `ulimit -i`", std::strerror(errno)));
    }
    timer_generation_ = fork_generation();
    return timer_;
  }

 private:
  // A forked child inherits no timers.
  bool has_timer() const { return timer_generation_ == fork_generation(); }

  std::unique_ptr<char[]> stack_;
  timer_t timer_{};
  std::optional<unsigned> timer_generation_;
};

struct Stack {
  uintptr_t begin = 0;
  size_t bytes = 0;
};

Stack find_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* begin = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &begin, &bytes);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(begin), bytes};
}

}  // namespace

uintptr_t stack_floor() {
  thread_local const Stack stack = find_stack();
  const bool is_on_it = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - stack.begin < stack.bytes;
  return is_on_it ? stack.begin + std::min(kStackMargin, stack.bytes / 4) : 0;
}

void install_signal_handlers() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const bool first_time = own_code.end == 0;
  if (first_time) {
    pthread_key_create(&guard_key, nullptr);
    own_code = CodeRange::around(reinterpret_cast<const void*>(&pass_on));
    c_library = CodeRange::around(reinterpret_cast<const void*>(&gettid));
  }
  for (const int signal : kFaultSignals) install(signal, on_fault, first_time);
  install(alarm_signal(), on_alarm, first_time);
}

Alarm Alarm::of_this_thread() {
  thread_local ThreadResources resources;
  Alarm alarm;
  alarm.timer_ = resources.timer();
  return alarm;
}

void Alarm::ring_after(int64_t nanos) const noexcept {
  constexpr int64_t kSecond = 1'000'000'000;
  const itimerspec when{{}, {nanos / kSecond, nanos % kSecond}};
  const int saved = errno;
  timer_settime(timer_, 0, &when, nullptr);
  errno = saved;
}

Guard::Guard(const std::atomic<bool>* interrupted, const CodeRange* program)
    : interrupted(interrupted), program(program), outer(current_guard()) {
  pthread_setspecific(guard_key, this);
}

Guard::~Guard() {
  pthread_setspecific(guard_key, outer);
  // The alarm that was meant for the program may have been spent on a kernel.
  if (outer != nullptr && interrupted != nullptr && *interrupted) alarm.ring_after(kPostponeNanos);
}

std::string Guard::describe_crash() const {
  if (cause == Cause::StackOverflow) return schedule::kStackOverflowText;
  switch (signal) {
    case SIGSEGV:
    case SIGBUS:
      return fmt::format("crashed with a {} at address {:#x}; check its indices and strides",
                         signal == SIGSEGV ? "segmentation fault (SIGSEGV)" : "bus error (SIGBUS)", +address);
    case SIGFPE:
      return "crashed with an arithmetic fault (SIGFPE); look for an integer division by zero";
    case SIGABRT:
      return "aborted (SIGABRT); look for a failed assert";
    default:
      return "crashed on a trap or an illegal instruction; look for undefined behaviour, such as a null "
             "pointer";
  }
}

}  // namespace tilestitch::cpu
