// A timer that sends alarm_signal() to one thread.
#pragma once

#include <signal.h>
#include <time.h>

#include <cstdint>

namespace tilestitch::cpu {

// Any thread may set it, in a signal handler too.
class Alarm {
 public:
  // For the calling thread. Throws RunError.
  static Alarm create();
  void destroy() const;

  // Whether the signal is from any Alarm.
  static bool sent(const siginfo_t& info);

  // Replaces the earlier setting. 0 cancels.
  void ring_after(int64_t nanos) const noexcept;

 private:
  timer_t timer_{};
};

}  // namespace tilestitch::cpu
