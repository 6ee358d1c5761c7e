#pragma once

#include <cstdint>
#include <ctime>

namespace tilestitch::schedule {

constexpr int64_t kNanosPerSecond = 1'000'000'000;

inline int64_t read_nanos(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * kNanosPerSecond + now.tv_nsec;
}

inline int64_t now_nanos() {
  return read_nanos(CLOCK_MONOTONIC);
}

inline timespec to_timespec(int64_t nanos) {
  return {nanos / kNanosPerSecond, nanos % kNanosPerSecond};
}

}  // namespace tilestitch::schedule
