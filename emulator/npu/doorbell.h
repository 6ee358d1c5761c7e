#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace tilestitch::emulator {

// Lets a thread sleep between polls. A ring is not lost, but nobody has to ring: the sleep is short anyway.
class Doorbell {
 public:
  void ring() {
    {
      const std::lock_guard lock(mutex_);
      rung_ = true;
    }
    bell_.notify_one();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    bell_.wait_for(lock, std::chrono::milliseconds(1), [this] { return rung_; });
    rung_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable bell_;
  bool rung_ = false;
};

}  // namespace tilestitch::emulator
