// A stack that any thread pushes to and one thread empties. Items link through their `next` member.
#pragma once

#include <atomic>

namespace tilestitch::schedule {

template <class T>
class MpscStack {
 public:
  void push(T* item) {
    item->next = top_.load(std::memory_order_relaxed);
    while (
        !top_.compare_exchange_weak(item->next, item, std::memory_order_release, std::memory_order_relaxed)) {
    }
  }

  // Taking all at once is what makes it safe from an item that leaves and comes back during a push.
  T* take_all() {
    if (top_.load(std::memory_order_relaxed) == nullptr) return nullptr;
    return top_.exchange(nullptr, std::memory_order_acquire);
  }

 private:
  alignas(64) std::atomic<T*> top_{nullptr};
};

}  // namespace tilestitch::schedule
