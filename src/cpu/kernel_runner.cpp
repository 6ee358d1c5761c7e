#include "cpu/kernel_runner.h"

#include <fmt/format.h>

#include "cpu/checked_run.h"
#include "schedule/clock.h"

namespace tilestitch::cpu {
namespace {

// Some thirty years, which still fits in nanoseconds.
constexpr double kLongestTimeout = 1e9;

detail::KernelEntry entry_at(uint64_t address) {
  return reinterpret_cast<detail::KernelEntry>(address);
}

}  // namespace

KernelRunner::KernelRunner(schedule::Scheduler& scheduler, ChipId chip, int threads, double timeout)
    : scheduler_(scheduler),
      chip_(chip),
      timeout_(std::min(timeout, kLongestTimeout)),
      lanes_(static_cast<size_t>(threads)) {}

void KernelRunner::begin_run(const device::RunRequest& request) {
  interrupted_ = request.interrupted;
  traced_ = request.trace != nullptr;
  lanes_[0].alarm.store(Alarm::of_this_thread(), std::memory_order_relaxed);
  lanes_[0].has_alarm.store(true, std::memory_order_release);
}

void KernelRunner::end_run(const device::RunRequest& request) {
  launches_.clear();  // Those that a failure left.
  if (request.trace == nullptr) return;
  for (Lane& lane : lanes_) {
    request.trace->cores.push_back(fmt::format("thread {}", request.trace->cores.size()));
    request.trace->slices.insert(request.trace->slices.end(), lane.slices.begin(), lane.slices.end());
    lane.slices = {};
  }
}

void KernelRunner::ring_alarms() const noexcept {
  for (const Lane& lane : lanes_) {
    if (lane.has_alarm) lane.alarm.load().ring_after(1);
  }
}

void KernelRunner::run(Batch& batch, int thread) try {
  Lane& lane = lanes_[static_cast<size_t>(thread)];
  Guard guard(interrupted_);
  if (!lane.has_alarm.load(std::memory_order_relaxed)) {
    lane.alarm = guard.alarm;
    lane.has_alarm = true;
  }
  if (sigsetjmp(guard.landing, 0) == 0) {
    run_until_fault(batch, lane, guard);
  } else {
    guard.in_kernel = false;
    tiles::abandon_cores();
    report_jump(lane, guard);
  }
  if (guard.timed) {
    guard.timed = false;
    guard.alarm.ring_after(0);
  }
  if (!lane.slices.empty() && lane.slices.back().end == 0) lane.slices.back().end = schedule::now_nanos();
  while (batch.next(lane.work)) {
  }
} catch (...) {
  scheduler_.fail(std::current_exception());
}

void KernelRunner::report_jump(const Lane& lane, const Guard& guard) {
  if (guard.cause != Guard::Cause::Alarm) {
    fail(lane, guard.describe_crash(), ErrorCode::Crash);
  } else if (interrupted_ == nullptr || !*interrupted_) {
    fail(
        lane,
        fmt::format("outlived the timeout of {} s; look for an endless loop, or raise the timeout", timeout_),
        ErrorCode::Timeout);
  }
}

[[gnu::noinline]] void KernelRunner::run_until_fault(Batch& batch, Lane& lane, Guard& guard) {
  const bool watched = traced_ || timeout_ > 0;
  try {
    while (batch.next(lane.work) && !scheduler_.failed()) {
      if (watched) {
        run_watched(lane, guard);
      } else {
        run_work(lane.work, guard);
      }
    }
  } catch (const Error& error) {
    guard.in_kernel = false;
    fail(lane, fmt::format("failed: {}", error.what()), error.code());
  } catch (...) {
    guard.in_kernel = false;
    fail(lane, schedule::describe_current_exception(), ErrorCode::Exception);
  }
}

void KernelRunner::run_watched(Lane& lane, Guard& guard) {
  const schedule::Work& work = lane.work;
  if (timeout_ > 0) {
    guard.postponed = 0;
    guard.alarm.ring_after(std::max<int64_t>(1, static_cast<int64_t>(timeout_ * 1e9)));
    guard.timed = true;
    // That may have cancelled the alarm of an interrupt.
    if (scheduler_.failed()) return;
  }
  if (traced_) {
    const auto core = static_cast<int32_t>(&lane - lanes_.data());
    lane.slices.push_back({work.task->number, core, work.first_block, schedule::now_nanos(), 0});
  }
  run_work(work, guard);
  if (traced_) lane.slices.back().end = schedule::now_nanos();
  // The alarm cuts a sleep short, so a kernel may come back by itself though its time is up.
  if (guard.postponed > 0) {
    guard.cause = Guard::Cause::Alarm;
    siglongjmp(guard.landing, 1);
  }
}

inline void KernelRunner::run_work(const schedule::Work& work, Guard& guard) {
  const schedule::Task& task = *work.task;
  const schedule::Kernel& kernel = *task.kernel;
  const tiles::KernelCall call{
      chip_,      entry_at(kernel.cube), {entry_at(kernel.vector[0]), entry_at(kernel.vector[1])},
      task.words, task.blocks,           CheckedRun::check_of(task)};
  const int cores = (kernel.cube != 0) + (kernel.vector[0] != 0) + (kernel.vector[1] != 0);
  if (cores > 1 || kernel.may_wait || task.together) {
    run_on_fibres(call, work, guard);
  } else {
    guard.in_kernel = true;
    for (int32_t block = work.first_block; block < work.end_block && !scheduler_.failed(); ++block) {
      tiles::run_block(call, block);
    }
    guard.in_kernel = false;
  }
  if (call.check != nullptr) CheckedRun::end_blocks(task, work.end_block - work.first_block);
}

// Whichever thread comes first may run all the blocks, and the others then find nothing to do.
void KernelRunner::run_on_fibres(const tiles::KernelCall& call, const schedule::Work& work, Guard& guard) {
  std::unique_lock lock(launches_mutex_);
  SharedLaunch& shared = launches_.try_emplace(work.task, call).first->second;
  lock.release()->unlock();  // A jump out of the kernel must skip no destructor.
  guard.in_kernel = true;
  shared.launch.work();
  guard.in_kernel = false;

  const std::lock_guard again(launches_mutex_);
  shared.blocks_left -= work.end_block - work.first_block;
  if (shared.blocks_left == 0) launches_.erase(work.task);
}

void KernelRunner::fail(const Lane& lane, const std::string& reason, ErrorCode code) {
  scheduler_.fail(
      std::make_exception_ptr(RunError(schedule::describe(*lane.work.task) + " " + reason, code)));
}

}  // namespace tilestitch::cpu
