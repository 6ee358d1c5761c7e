// Whether a node has ended, and if not, the first of the nodes that wait for it. One word, with no lock.
//
// The word is reused with its chunk, maybe while a thread is looking at it. So it carries a tag of the node
// that it stands for, and to any other node it looks closed, which is true: that node has ended.
#pragma once

#include <algorithm>
#include <atomic>

#include "schedule/busy_wait.h"
#include "schedule/task.h"
#include "schedule/tuning.h"

namespace tilestitch::schedule {

// Ends a list. The first node can wait for none.
inline constexpr Node kNoWaiter = 0;
// The nodes that have not ended lie within this many, so that a distance and a tag fit in the word.
inline constexpr Node kMaxLiveSpan = Node{1} << 35;

class WaitList {
 public:
  void open(Node node) { word_.store(tag_of(node), std::memory_order_release); }
  bool is_open(Node node) const { return stands_for(word_.load(), node); }

  // Puts the waiter first, with `next` set to the former first. False if the node has ended.
  bool join(Node node, Node waiter, Node& next) {
    for (int64_t backoff = kShortestBackoffNanos;; backoff = std::min(2 * backoff, kLongestBackoffNanos)) {
      uint64_t word = word_.load();
      if (!stands_for(word, node)) return false;
      next = first_waiter(word, node);
      if (word_.compare_exchange_strong(word, tag_of(node) | (waiter - node))) return true;
      if (stands_for(word, node)) pause_for(backoff);
    }
  }

  // Ends the node, and returns its first waiter.
  Node close(Node node) { return first_waiter(word_.exchange(kClosed), node); }

 private:
  static constexpr uint64_t kTagUnit = 2 * kMaxLiveSpan;
  static constexpr uint64_t kClosed = UINT64_MAX;

  static uint64_t tag_of(Node node) { return node / kChunkTasks * kTagUnit; }
  static bool stands_for(uint64_t word, Node node) { return (word ^ tag_of(node)) < kMaxLiveSpan; }

  static Node first_waiter(uint64_t word, Node node) {
    const uint64_t distance = word % kTagUnit;
    return distance == 0 ? kNoWaiter : node + distance;
  }

  std::atomic<uint64_t> word_{kClosed};
};

}  // namespace tilestitch::schedule
