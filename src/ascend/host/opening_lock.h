// The one lock on the process's tables of toolkits and devices. It is held while one of them is opened.
#pragma once

#include <unistd.h>

#include <atomic>

#include <tilestitch/error.h>

namespace tilestitch::ascend {

// It records which process holds it. A child that was forked meanwhile would wait for ever, and has a
// half-opened CANN besides, so there it throws RunError. It is not recursive.
class OpeningLock {
 public:
  OpeningLock() {
    const pid_t self = getpid();
    for (pid_t holder = 0; !holder_.compare_exchange_strong(holder, self); holder = 0) {
      if (holder != self) {
        throw RunError(
            "this process was forked while another thread was opening an Ascend device, and CANN "
            "does not survive a fork. Start child processes with 'spawn'.",
            ErrorCode::Forked);
      }
      holder_.wait(self);
    }
  }
  OpeningLock(const OpeningLock&) = delete;
  OpeningLock& operator=(const OpeningLock&) = delete;

  ~OpeningLock() {
    holder_ = 0;
    holder_.notify_all();
  }

 private:
  static inline std::atomic<pid_t> holder_ = 0;
};

}  // namespace tilestitch::ascend
