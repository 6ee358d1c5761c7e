// The order of what a device is asked to do. Runs take turns in the order in which they came. A copy waits
// only for what uses its memory, and only that waits for it.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <vector>

#include <tilestitch/tilestitch.h>

#include "device/array_access.h"

namespace tilestitch::device {

// What is awaited may never end, and an interrupter cannot wake a thread, so that looks again at this time.
// By the system clock, because ThreadSanitizer does not know the calls that wait on the steady one.
inline auto next_look_for_interrupt() {
  return std::chrono::system_clock::now() + std::chrono::milliseconds(20);
}

[[noreturn]] inline void refuse_interrupted_wait() {
  throw RunError("the wait for the device was interrupted", ErrorCode::Interrupted);
}

// Throws RunError if it is interrupted.
template <class Predicate>
void wait_interruptibly(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                        const Interrupter* interrupter, const Predicate& is_ready) {
  while (!is_ready()) {
    if (interrupter != nullptr && interrupter->interrupted()) refuse_interrupted_wait();
    changed.wait_until(lock, next_look_for_interrupt());
  }
}

class Turn;

struct TurnQueue {
  std::mutex mutex;
  std::condition_variable changed;
  std::list<const Turn*> turns;
  std::list<const Turn*> spare;  // Places that were left, so that a small run allocates none.
};

// A place in the queue, from its construction until leave().
class Turn {
 public:
  enum class Kind : uint8_t { Run, Copy, Exclusive };

  struct Use {
    const Array* tensor;
    bool writes;
  };
  // Other threads call it, and only when a copy is in the queue.
  using Uses = std::function<std::vector<Use>()>;

  Turn(TurnQueue& queue, Kind kind, Uses uses) : queue_(&queue), kind_(kind), uses_(std::move(uses)) {
    const std::lock_guard lock(queue.mutex);
    was_first_ = queue.turns.empty();
    if (queue.spare.empty()) queue.spare.emplace_back();
    place_ = queue.spare.begin();
    *place_ = this;
    queue.turns.splice(queue.turns.end(), queue.spare, place_);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { leave(); }

  void wait(const Interrupter* interrupter) const {
    if (was_first_) return;
    std::unique_lock lock(queue_->mutex);
    wait_interruptibly(queue_->changed, lock, interrupter, [this] {
      const auto holds_us = [this](const Turn* earlier) { return conflicts_with(*earlier); };
      return std::none_of(std::reverse_iterator(place_), queue_->turns.rend(), holds_us);
    });
  }

  void leave() {
    if (queue_ == nullptr) return;
    const std::lock_guard lock(queue_->mutex);
    queue_->spare.splice(queue_->spare.begin(), queue_->turns, place_);
    if (!queue_->turns.empty()) queue_->changed.notify_all();
    queue_ = nullptr;
  }

 private:
  bool conflicts_with(const Turn& other) const {
    if (kind_ == Kind::Exclusive || other.kind_ == Kind::Exclusive) return true;
    if (kind_ == Kind::Run && other.kind_ == Kind::Run) return true;
    const std::vector<Use> theirs = other.uses_();
    return std::ranges::any_of(uses_(), [&](Use ours) {
      return std::ranges::any_of(theirs, [&](Use use) {
        return (ours.writes || use.writes) && ArrayAccess::share_memory(*ours.tensor, *use.tensor);
      });
    });
  }

  TurnQueue* queue_;
  const Kind kind_;
  const Uses uses_;
  bool was_first_;
  std::list<const Turn*>::iterator place_;
};

}  // namespace tilestitch::device
