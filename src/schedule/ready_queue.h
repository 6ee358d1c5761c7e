// Ready work, in the order in which it should start. A piece is what one core takes: a block, or all the
// blocks of a task that must run them in order.
#pragma once

#include <algorithm>

#include "schedule/ring.h"
#include "schedule/work.h"

namespace tilestitch::schedule {

inline size_t pieces_of(const Work& work) {
  return work.blocks() == 1 || work.task == nullptr || work.task->blocks_in_order
             ? 1
             : static_cast<size_t>(work.blocks());
}

class ReadyQueue {
 public:
  bool empty() const { return pieces_ == 0; }
  size_t pieces() const { return pieces_; }

  // If it throws, nothing has changed.
  void push(const Work& work, bool first) {
    if (first) {
      entries_.push_front(work);
    } else {
      entries_.push_back(work);
    }
    pieces_ += pieces_of(work);
  }

  // Up to `most` pieces of the first task.
  Work pop(size_t most) {
    Work& entry = entries_[0];
    Work work = entry;
    const size_t available = pieces_of(entry);
    if (most < available) {
      entry.first_block = work.end_block = work.first_block + static_cast<int32_t>(most);
    } else {
      entries_.pop_front();
    }
    pieces_ -= std::min(most, available);
    return work;
  }

  bool first_has_pieces() const { return pieces_of(entries_[0]) > 1; }

  // The next task if that has several pieces too, and otherwise the later half of the first one's blocks.
  Work pop_later_run() {
    if (entries_.size() > 1 && pieces_of(entries_[1]) > 1) {
      std::swap(entries_[0], entries_[1]);
      return pop(SIZE_MAX);
    }
    Work& entry = entries_[0];
    Work work = entry;
    entry.end_block = work.first_block = work.end_block - work.blocks() / 2;
    pieces_ -= static_cast<size_t>(work.blocks());
    return work;
  }

  // Keeps the order of both. If it throws, each entry is in one of the two.
  template <class Predicate>
  void move_to(ReadyQueue& other, const Predicate& moves) {
    for (size_t left = entries_.size(); left > 0; --left) {
      (moves(entries_[0]) ? other : *this).push(Work(entries_[0]), /*first=*/false);
      pop(SIZE_MAX);
    }
  }

 private:
  size_t pieces_ = 0;
  Ring<Work> entries_;
};

}  // namespace tilestitch::schedule
