#include "cpu/kernel_runner.h"

#include <utility>

#include <fmt/core.h>

#include "cpu/checked_run.h"
#include "cpu/guard/signals.h"
#include "schedule/clock.h"
#include "tiles/cores/hazards.h"
#include "tiles/estimate/tally.h"

namespace tilestitch::cpu {
namespace {

// Some thirty years, which still fits in nanoseconds.
constexpr double kLongestTimeout = 1e9;

// Takes a thread out of a kernel that waits for another rank, once the run has failed or its time is up.
struct WaitAbandoned {};

detail::KernelEntry entry_at(uint64_t address) {
  return reinterpret_cast<detail::KernelEntry>(address);
}

}  // namespace

KernelRunner::KernelRunner(run::Runtime& runtime, int threads, bool serial, double timeout)
    : scheduler_(runtime.scheduler),
      timeout_(std::min(timeout, kLongestTimeout)),
      threads_(static_cast<size_t>(threads)),
      pool_(runtime.scheduler, runtime.queue, *this, threads, serial) {}

void KernelRunner::start_thread(int thread) {
  // The host's signals are for the host's threads. A profiler's must reach these too.
  sigset_t mask;
  sigfillset(&mask);
  sigdelset(&mask, SIGPROF);
  const sigset_t ours = guard_signals();
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &ours, nullptr);

  threads_[static_cast<size_t>(thread)].guarded = &GuardedThread::current();
}

void KernelRunner::begin_run(GuardedThread& caller, GuardedRun run, const Records& records) {
  run_ = run;
  records_ = records;
  threads_[0].guarded = &caller;
  if (timeout_ > 0) claim_signal(alarm_signal(), Guard::on_alarm);
}

void KernelRunner::end_run() {
  threads_[0].guarded.store(nullptr, std::memory_order_release);
  launches_.clear();  // Those that a failure left.
  if (records_.trace == nullptr) return;
  for (ThreadState& state : threads_) {
    const auto slices = std::exchange(state.slices, {});
    records_.trace->cores.push_back(fmt::format("thread {}", index_of(state)));
    records_.trace->slices.insert(records_.trace->slices.end(), slices.begin(), slices.end());
  }
}

void KernelRunner::ring_alarms() const noexcept {
  claim_signals();
  for (const ThreadState& state : threads_) {
    if (const GuardedThread* thread = state.guarded) thread->alarm.ring_after(1);
  }
}

void KernelRunner::run(Batch& batch, int thread) noexcept {
  ThreadState& state = threads_[static_cast<size_t>(thread)];
  try {
    run_guarded(batch, state);
  } catch (...) {
    scheduler_.fail(std::current_exception());  // There was no memory for a better message.
  }
  if (!state.slices.empty() && state.slices.back().end == 0) state.slices.back().end = schedule::now_nanos();
  while (batch.next(state.work)) {
  }
}

void KernelRunner::run_guarded(Batch& batch, ThreadState& state) {
  Guard guard(*state.guarded, run_, /*patience=*/0);
  try {
    if (!guard.completes([&] { run_all(batch, state, guard); })) tiles::abandon_cores();
  } catch (const WaitAbandoned&) {
    if (!guard.was_alarmed()) return;
  } catch (const Error& error) {
    return fail(state, fmt::format("failed: {}", error.what()), error.code());
  } catch (const std::bad_alloc&) {
    return fail(state, "ran out of memory; raise the process's limit", ErrorCode::OutOfMemory);
  } catch (...) {
    return fail(state, schedule::describe_current_exception(), ErrorCode::Exception);
  }
  if (guard.crashed()) {
    if (const auto stop = records_.hazards->stop_of(state.work.task->number))
      return fail(state, fmt::format("failed: {}", stop->what()), stop->code());
    return fail(state, guard.describe_crash(), ErrorCode::Crash);
  }
  if (!guard.was_alarmed() || run_.is_interrupted()) return;
  fail(state,
       fmt::format(
           "outlived the timeout of {} s on thread {}{}; look for an endless loop, or raise the timeout",
           timeout_, index_of(state), scheduler_.describe_waiters(state.work.node)),
       ErrorCode::Timeout);
}

// An alarm cuts a sleep short, so a kernel may come back by itself though its time is up.
void KernelRunner::run_all(Batch& batch, ThreadState& state, Guard& guard) {
  const schedule::Work& work = state.work;
  while (!guard.was_alarmed() && batch.next(state.work)) {
    // First, since this may cancel the alarm of an interrupt.
    if (timeout_ > 0) guard.start_timeout(std::max<int64_t>(1, static_cast<int64_t>(timeout_ * 1e9)));
    if (scheduler_.failed()) return;
    if (records_.trace != nullptr) {
      state.slices.push_back(
          {work.task->number, index_of(state), work.first_block, schedule::now_nanos(), 0});
    }
    run_work(state);
    if (records_.trace != nullptr) state.slices.back().end = schedule::now_nanos();
    if (timeout_ > 0) guard.end_timeout();
  }
}

[[gnu::always_inline]] inline void KernelRunner::run_work(ThreadState& state) {
  const schedule::Work& work = state.work;
  const schedule::Task& task = *work.task;
  const schedule::Kernel& kernel = *task.kernel;
  tiles::KernelCall& call = state.call;
  call.cube = entry_at(kernel.cube);
  call.vector[0] = entry_at(kernel.vector[0]);
  call.vector[1] = entry_at(kernel.vector[1]);
  call.arguments = task.words;
  call.blocks = task.blocks;
  call.check = CheckedRun::check_of(task);
  call.hazards = records_.hazards;
  call.task = {kernel.name.c_str(), task.number, task.file, task.line, task.scope, task.stack};
  call.nans = records_.nans;
  call.signature = &kernel.signature;
  call.may_poll = kernel.may_poll;
  call.outside_signals = schedule::meets_peers(task);
  tiles::Tally* const tally = records_.tallies == nullptr ? nullptr : records_.tallies + index_of(state);
  if (call.cores() > 1 || kernel.may_wait || task.together) {
    run_on_fibres(state, tally);
  } else {
    DepthScope::call_user_code(state.guarded.load(std::memory_order_relaxed)->depth, [&] {
      for (int32_t block = work.first_block; block < work.end_block && !scheduler_.failed(); ++block) {
        tiles::run_block(call, block, tally);
      }
    });
  }
  if (call.check != nullptr) CheckedRun::end_blocks(task, work.end_block - work.first_block);
}

// Whichever thread comes first may run all the blocks, and the others then find nothing to do.
void KernelRunner::run_on_fibres(ThreadState& state, tiles::Tally* tally) {
  const schedule::Work& work = state.work;
  std::unique_lock lock(launches_mutex_);
  SharedLaunch& shared = launches_.try_emplace(work.task, state.call).first->second;
  lock.unlock();
  const auto wait_for_peers = [&](bool has_run) {
    if (scheduler_.failed() || state.guarded.load()->guard.load()->was_alarmed()) throw WaitAbandoned{};
    pool_.wait_in_task(index_of(state), *work.task, has_run);
  };
  shared.launch.work(tally, state.call.outside_signals ? wait_for_peers : tiles::Launch::Idle());

  lock.lock();
  shared.blocks_left -= work.end_block - work.first_block;
  if (shared.blocks_left == 0) launches_.erase(work.task);
}

void KernelRunner::fail(const ThreadState& state, const std::string& reason, ErrorCode code) {
  scheduler_.fail(
      std::make_exception_ptr(RunError(schedule::describe(*state.work.task) + " " + reason, code)));
}

}  // namespace tilestitch::cpu
