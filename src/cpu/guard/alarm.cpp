#include "cpu/guard/alarm.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include <tilestitch/error.h>

#include "cpu/guard/signals.h"
#include "schedule/clock.h"

namespace tilestitch::cpu {
namespace {

char mark;  // Its address tells our signals from the host's.

}  // namespace

Alarm Alarm::create() {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = alarm_signal();
  event.sigev_value.sival_ptr = &mark;
  event._sigev_un._tid = gettid();
  Alarm alarm;
  if (timer_create(CLOCK_MONOTONIC, &event, &alarm.timer_) != 0) {
    throw RunError(std::string("cannot create a timer: ") + std::strerror(errno) + "; raise `ulimit -i`");
  }
  return alarm;
}

void Alarm::destroy() const {
  timer_delete(timer_);
}

bool Alarm::sent(const siginfo_t& info) {
  return info.si_code == SI_TIMER && info.si_value.sival_ptr == &mark;
}

void Alarm::ring_after(int64_t nanos) const noexcept {
  const itimerspec when{{}, schedule::to_timespec(nanos)};
  const int saved_errno = errno;
  timer_settime(timer_, 0, &when, nullptr);
  errno = saved_errno;
}

}  // namespace tilestitch::cpu
