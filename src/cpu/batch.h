// What one thread runs under one guard: pieces from its ready queue, or a stretch.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <utility>

#include "cpu/tuning.h"
#include "schedule/clock.h"
#include "schedule/local_scheduler.h"
#include "schedule/prefetch.h"

namespace tilestitch::cpu {

// A piece stays in the queue until it starts, and another thread may take back the rest of a stretch at any
// moment. So a task that turns out to be long holds up nothing behind it.
//
// The last piece is finished only by finish(), so the run cannot end while a thread is inside its runner.
class Batch {
 public:
  // `share` is called with each piece but the first, before it runs.
  Batch(schedule::LocalScheduler& local, std::function<void(const schedule::Work&)> share)
      : local_(local), share_(std::move(share)) {}

  // For the runner. False when nothing is left.
  bool next(schedule::Work& work) { return is_stretch() ? next_in_stretch(work) : next_piece(work); }

  // For its own thread. False if there is no work.
  bool fill(size_t most, bool only_awaited) {
    stretch_.count = 0;
    most_ = most;
    only_awaited_ = only_awaited;
    pieces_ = 0;
    second_started_ = second_ended_ = 0;
    return local_.take(current_, only_awaited);
  }

  const schedule::Work& first_piece() const { return current_; }
  bool is_stretch() const { return stretch_.count > 0; }
  void finish() { local_.finish(current_, std::exchange(earlier_blocks_, 0)); }

  // Given the time of the whole batch. For pieces, that includes their scheduling.
  int64_t nanos_of_a_task(int64_t started, int64_t ended) const {
    const auto count = static_cast<int64_t>(is_stretch() ? stretch_.count : pieces_);
    const int64_t mean = (ended - started - kBatchOverheadNanos) / count;
    if (is_stretch() || count == 1) return mean;
    return std::max(second_ended_ - second_started_, mean - kMostSchedulingNanos);
  }

  // The rest needs the pool's lock.
  bool fill(const schedule::Stretch& stretch) {
    stretch_ = stretch;
    has_begun_ = false;
    started_.store(1, std::memory_order_relaxed);  // No cut takes the first.
    is_cut_ = false;
    return is_stretch();
  }

  // Leaves the stretch only the task that it is running.
  void cut(schedule::Scheduler& scheduler) {
    const size_t count = stretch_.count;
    const size_t started = std::min(started_.exchange(count, std::memory_order_acq_rel), count);
    is_cut_ = true;
    started_at_cut_ = started;
    scheduler.end_stretch(stretch_, started - 1, started);
  }

  void finish_stretch(schedule::Scheduler& scheduler) {
    if (is_cut_) return local_.finish(stretch_.work(started_at_cut_ - 1));
    scheduler.end_stretch(stretch_, stretch_.count, stretch_.count);
  }

 private:
  bool next_in_stretch(schedule::Work& work) {
    while (true) {
      const size_t index =
          std::exchange(has_begun_, true) ? started_.fetch_add(1, std::memory_order_acq_rel) : 0;
      if (index >= stretch_.count) return false;
      if (index + schedule::kTasksAhead < stretch_.count) {
        __builtin_prefetch(&stretch_.tasks[index + schedule::kTasksAhead]);
      }
      const schedule::Task& task = stretch_.tasks[index];
      if (task.kernel == nullptr || (task.extras != nullptr && !should_run(task))) continue;
      work = stretch_.work(index);
      return true;
    }
  }

  [[gnu::noinline]] bool next_piece(schedule::Work& work) {
    if (pieces_ == 2 && second_ended_ == 0) second_ended_ = schedule::now_nanos();
    if (pieces_ > 0 && !advance()) return false;
    if (++pieces_ == 2) second_started_ = schedule::now_nanos();
    work = current_;
    return true;
  }

  bool advance() {
    schedule::Work following;
    if (pieces_ >= most_ || !local_.take(following, only_awaited_)) {
      most_ = 0;
      return false;
    }
    // Counting each block by itself would have all the cores queue for one cache line.
    if (following.node == current_.node) {
      earlier_blocks_ += current_.blocks();
    } else {
      finish();
    }
    current_ = following;
    share_(current_);
    return true;
  }

  schedule::LocalScheduler& local_;
  const std::function<void(const schedule::Work&)> share_;

  schedule::Work current_{};
  int32_t earlier_blocks_ = 0;
  size_t pieces_ = 0;
  size_t most_ = 0;
  bool only_awaited_ = false;
  // The second piece is timed by itself: it is the first to find the caches warm.
  int64_t second_started_ = 0;
  int64_t second_ended_ = 0;

  schedule::Stretch stretch_;
  std::atomic<size_t> started_{0};
  size_t started_at_cut_ = 0;
  bool has_begun_ = false;
  bool is_cut_ = false;
};

}  // namespace tilestitch::cpu
