// The work that one thread has taken for one turn at the lock.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "schedule/scheduler.h"

namespace tilestitch::cpu {

// Its thread starts the items one by one, without the lock. Another thread may take back the rest at any
// moment, so a task that turns out to be long holds up nothing behind it.
class Batch {
 public:
  // For the thread that runs it. False when nothing is left.
  bool next(schedule::Work& work) {
    while (true) {
      const size_t index = started_.fetch_add(1, std::memory_order_acq_rel);
      if (index >= size_) return false;
      if (stretch_ == nullptr) {
        work = items_[index];
        return true;
      }
      const schedule::Task& task = stretch_[index];
      if (task.kernel == nullptr || (task.extras != nullptr && !should_run(task))) continue;
      work = {&task, 0, task.blocks, nullptr};
      return true;
    }
  }

  // The rest needs the lock.
  size_t size() const { return size_; }

  bool fill(schedule::Stretch stretch) {
    reset(stretch.tasks, stretch.count);
    return size_ > 0;
  }

  bool fill(schedule::Scheduler& scheduler, size_t most, bool only_awaited) {
    size_t count = 0;
    while (count < std::min(most, items_.size()) && scheduler.take(items_[count], only_awaited)) ++count;
    reset(nullptr, count);
    return size_ > 0;
  }

  // Leaves the batch only the item that it is running.
  void cut(schedule::Scheduler& scheduler) {
    if (cut_) return;
    cut_ = true;
    const size_t started = std::min(started_.exchange(size_, std::memory_order_acq_rel), size_);
    const size_t ended = started == 0 ? 0 : started - 1;
    if (stretch_ != nullptr) {
      scheduler.finish_stretch(ended);
      if (started > 0) items_[ended] = scheduler.adopt_running();
    } else {
      for (size_t i = size_; i > started; --i) scheduler.put_back(items_[i - 1]);
      for (size_t i = 0; i < ended; ++i) scheduler.finish(items_[i]);
    }
    first_unfinished_ = ended;
    end_unfinished_ = started;
  }

  void finish(schedule::Scheduler& scheduler) {
    if (stretch_ != nullptr && !cut_) return scheduler.finish_stretch(size_);
    for (size_t i = first_unfinished_; i < end_unfinished_; ++i) scheduler.finish(items_[i]);
  }

 private:
  void reset(const schedule::Task* stretch, size_t size) {
    stretch_ = stretch;
    size_ = end_unfinished_ = size;
    first_unfinished_ = 0;
    cut_ = false;
    started_.store(0, std::memory_order_relaxed);
  }

  alignas(64) std::atomic<size_t> started_{0};
  size_t size_ = 0;
  const schedule::Task* stretch_ = nullptr;
  size_t first_unfinished_ = 0;
  size_t end_unfinished_ = 0;
  bool cut_ = false;
  std::array<schedule::Work, schedule::kChunkTasks> items_;
};

}  // namespace tilestitch::cpu
