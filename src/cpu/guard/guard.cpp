#include "cpu/guard/guard.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include <fmt/core.h>

#include "base/fork.h"
#include "cpu/guard/signals.h"
#include "schedule/clock.h"
#include "schedule/task.h"
#include "tiles/cores/launch.h"

namespace tilestitch::cpu {
namespace {

constexpr int64_t kNanosBetweenAlarms = 1'000'000;
// A call that is found at one instruction by this many alarms, and has not returned between them, is blocked.
constexpr int kAlarmsUntilBlocked = 50;
constexpr size_t kHandlerStackBytes = 256 << 10;
// A fault this close to the stack pointer is the stack's guard page.
constexpr intptr_t kStackReach = 128 << 10;
// Nothing is mapped this low, where the offsets in a chip's buffers lie.
constexpr uintptr_t kLowestPointer = 2 << 20;
constexpr char kBareOffsetText[] =
    ". A bare offset in an on-chip buffer is no pointer on the CPU device: use a tile's data()";

// Not a thread_local: the first access to one may allocate, which a signal handler must not.
const pthread_key_t kThreadKey = [] {
  pthread_key_t key{};
  pthread_key_create(&key, [](void* thread) { delete static_cast<GuardedThread*>(thread); });
  return key;
}();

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

}  // namespace

void claim_signals() noexcept {
  for (const int signal : kFaultSignals) claim_signal(signal, Guard::on_fault);
  claim_signal(alarm_signal(), Guard::on_alarm);
}

void claim_signals_quickly() noexcept {
  if (!claim_signal(SIGSEGV, Guard::on_fault)) claim_signals();
}

GuardedThread& GuardedThread::current() {
  auto* thread = static_cast<GuardedThread*>(pthread_getspecific(kThreadKey));
  if (thread == nullptr) {
    std::unique_ptr<GuardedThread> made(new GuardedThread);
    if (pthread_setspecific(kThreadKey, made.get()) != 0) throw std::bad_alloc();
    thread = made.release();
  }
  if (thread->generation_ != fork_generation()) {
    thread->alarm = Alarm::create();
    thread->generation_ = fork_generation();
  }
  return *thread;
}

GuardedThread::GuardedThread()
    : depth(tiles::prepare_thread()), handler_stack_(new char[kHandlerStackBytes]) {
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if ((stack.ss_flags & SS_DISABLE) == 0) return;
  stack = {handler_stack_.get(), 0, kHandlerStackBytes};
  sigaltstack(&stack, nullptr);
}

GuardedThread::~GuardedThread() {
  if (generation_ == fork_generation()) alarm.destroy();
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if (stack.ss_sp != handler_stack_.get()) return;
  stack = {nullptr, SS_DISABLE, 0};
  sigaltstack(&stack, nullptr);
}

Guard::Guard(GuardedThread& thread, GuardedRun run, int patience)
    : thread_(thread), run_(run), patience_(patience), outer_(thread.guard.load(std::memory_order_relaxed)) {
  thread_.guard.store(this, std::memory_order_release);
}

Guard::~Guard() {
  thread_.guard.store(outer_, std::memory_order_release);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (alarms_ > patience_) run_.code->clear_trap();
  if (has_set_alarm_ || was_alarmed()) thread_.alarm.ring_after(0);
  // The alarm that was meant for the program may have been spent on a kernel.
  if (outer_ != nullptr && run_.is_interrupted()) thread_.alarm.ring_after(kNanosBetweenAlarms);
}

void Guard::start_timeout(int64_t nanos) {
  deadline_.store(schedule::now_nanos() + nanos, std::memory_order_relaxed);
  has_set_alarm_ = true;
  thread_.alarm.ring_after(nanos);
}

Guard* Guard::innermost() {
  const auto* thread = static_cast<GuardedThread*>(pthread_getspecific(kThreadKey));
  return thread == nullptr ? nullptr : thread->guard.load();
}

bool Guard::is_due() const {
  return run_.is_interrupted() || (deadline_ != 0 && schedule::now_nanos() >= deadline_);
}

bool Guard::on_fault(int signal, siginfo_t* info, void* context) {
  Guard* guard = innermost();
  const Registers at = registers(context);
  const uintptr_t address = info->si_code > 0 ? reinterpret_cast<uintptr_t>(info->si_addr) : 0;

  const bool is_refused_fetch =
      signal == SIGSEGV && info->si_code == SEGV_ACCERR && address == at.instruction;
  if (is_refused_fetch && guard != nullptr && guard->run_.code->contains(address)) {
    if (guard->alarms_ > guard->patience_ && guard->is_in_user_call()) guard->jump(context);
    guard->run_.code->clear_trap();  // It was for another thread, whose next alarm sets it again.
    return true;
  }
  // A thread that the user's code has started waits for the trap to be cleared.
  if (is_refused_fetch && guard == nullptr && UserCode::trap_was_just_set()) return sched_yield() == 0;

  const bool is_from_this_thread =
      info->si_code > 0 || (info->si_code == SI_TKILL && info->si_pid == getpid());
  if (guard == nullptr || !is_from_this_thread || !guard->is_in_user_call()) return false;
  const bool is_near_stack = std::abs(static_cast<intptr_t>(address - at.stack)) < kStackReach;
  guard->crash_ = {signal, address, at.instruction, signal == SIGSEGV && is_near_stack};
  guard->jump(context);
}

bool Guard::on_alarm(int /*signal*/, siginfo_t* info, void* context) {
  if (!Alarm::sent(*info)) return false;
  Guard* guard = innermost();
  if (guard == nullptr || !guard->is_due()) return true;
  // Other threads stop coming back to the user's code, and clearing traps.
  guard->run_.scheduler->interrupt();
  if (++guard->alarms_ > guard->patience_) guard->stop(context);
  guard->thread_.alarm.ring_after(kNanosBetweenAlarms);
  return true;
}

void Guard::stop(const void* context) {
  const uintptr_t instruction = registers(context).instruction;
  if (is_in_user_call() && (run_.code->contains(instruction) || stays_blocked_at(instruction))) {
    jump(context);
  }
  claim_signals_quickly();
  run_.code->set_trap();
}

void Guard::jump(const void* context) {
  // A handler that passed the signal on to ours, as a sanitizer's does, may have blocked others.
  pthread_sigmask(SIG_SETMASK, &static_cast<const ucontext_t*>(context)->uc_sigmask, nullptr);
  tiles::before_jump();
  siglongjmp(landing_, 1);
}

bool Guard::stays_blocked_at(uintptr_t instruction) {
  const bool has_moved = std::exchange(blocked_at_, instruction) != instruction;
  const uint64_t cleared = run_.code->times_cleared();
  const bool may_have_returned = std::exchange(traps_cleared_, cleared) != cleared;
  times_blocked_ = has_moved || may_have_returned ? 0 : times_blocked_ + 1;
  return times_blocked_ == kAlarmsUntilBlocked;
}

std::string Guard::describe_crash() const {
  if (crash_.is_stack_overflow) return schedule::kStackOverflowText;
  switch (crash_.signal) {
    case SIGSEGV:
    case SIGBUS:
      return fmt::format("crashed with a {} at address {:#x}; check its indices and strides{}",
                         crash_.signal == SIGSEGV ? "segmentation fault (SIGSEGV)" : "bus error (SIGBUS)",
                         crash_.address, crash_.address < kLowestPointer ? kBareOffsetText : "");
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
