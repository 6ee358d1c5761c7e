#include "cpu/guard/program_guard.h"

#include <pthread.h>

#include <algorithm>

#include <fmt/core.h>

#include <tilestitch/error.h>

#include "cpu/guard/signals.h"
#include "cpu/source_lines.h"
#include "schedule/clock.h"

namespace tilestitch::cpu {
namespace {

// A program that still submits is unwound by an exception, which is cleaner, so it gets time for that.
constexpr int kPatience = 50;
// What the runtime, and a kernel that it runs meanwhile, may need of the stack below a program's call.
constexpr size_t kStackMargin = 256 << 10;
// Checking every signal takes eight system calls, which is as long as a small run. So a thread earns a check
// for each interval, and can save up a burst of them. A run that finds none left checks only SIGSEGV.
constexpr int64_t kNanosForEachCheck = 200'000;
constexpr int64_t kChecksInBurst = 256;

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

// A safe distance above the end of this thread's stack, or 0 if the caller is running on some other stack.
uintptr_t find_stack_floor() {
  thread_local const Stack stack = find_stack();
  const bool is_on_it = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - stack.begin < stack.bytes;
  return is_on_it ? stack.begin + std::min(kStackMargin, stack.bytes / 4) : 0;
}

}  // namespace

ProgramGuard::ProgramGuard(GuardedThread& thread, GuardedRun run, const Library* program)
    : run::Invoker(thread.depth), thread_(thread), run_(run), program_(program) {
  stack_floor = find_stack_floor();

  thread_local int64_t checks_spent_until = INT64_MIN;
  // Good to a few milliseconds, and several times cheaper than the exact clock.
  const int64_t now = schedule::read_nanos(CLOCK_MONOTONIC_COARSE);
  if (checks_spent_until > now) {
    claim_signals_quickly();
    return;
  }
  claim_signals();
  const sigset_t ours = guard_signals();
  sigset_t mask;
  pthread_sigmask(SIG_UNBLOCK, &ours, &mask);
  const auto is_blocked = [&mask](int signal) { return sigismember(&mask, signal) == 1; };
  if (is_blocked(alarm_signal()) || std::ranges::any_of(kFaultSignals, is_blocked)) {
    hosts_mask_ = mask;  // The next run must do the same, so this check is free.
  } else {
    checks_spent_until =
        std::max(checks_spent_until, now - kChecksInBurst * kNanosForEachCheck) + kNanosForEachCheck;
  }
}

ProgramGuard::~ProgramGuard() {
  if (run_.is_interrupted()) thread_.alarm.ring_after(0);
  if (hosts_mask_) pthread_sigmask(SIG_SETMASK, &*hosts_mask_, nullptr);
}

std::exception_ptr ProgramGuard::call(void (*code)(void*), void* argument) {
  Guard guard(thread_, run_, kPatience);
  // An alarm that rang before there was a guard was lost.
  if (run_.is_interrupted()) thread_.alarm.ring_after(1);
  const bool completed = guard.completes([&] { DepthScope::call_user_code(depth, [&] { code(argument); }); });
  if (completed) return nullptr;
  if (!guard.crashed())
    return std::make_exception_ptr(RunError("the run was interrupted", ErrorCode::Interrupted));
  const std::string message = line_at(guard.crashed_at()) + ": the program " + guard.describe_crash();
  return std::make_exception_ptr(RunError(message, ErrorCode::Crash));
}

std::string ProgramGuard::line_at(uintptr_t instruction) const {
  const std::optional<device::SourceLine> line = find_source_line(*program_, instruction);
  if (!line) return "program.cpp";
  return fmt::format("{}:{}", std::filesystem::path(line->file).filename().string(), line->number);
}

}  // namespace tilestitch::cpu
