// For sections of a few dozen nanoseconds, where going to sleep would cost far more than waiting.
#pragma once

#include <atomic>
#include <thread>

#include "schedule/busy_wait.h"

namespace tilestitch::schedule {

class SpinLock {
 public:
  bool try_lock() {
    return !held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire);
  }

  void lock() {
    constexpr int kTriesBeforeYielding = 100;  // The holder may have lost its CPU.
    if (!held_.exchange(true, std::memory_order_acquire)) return;
    for (int tries = 1; !try_lock(); ++tries) {
      relax();
      if (tries % kTriesBeforeYielding == 0) std::this_thread::yield();
    }
  }

  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace tilestitch::schedule
