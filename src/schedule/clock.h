#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace tilestitch::schedule {

inline int64_t now_nanos() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline timespec to_timespec(int64_t nanos) {
  constexpr int64_t kSecond = 1'000'000'000;
  return {nanos / kSecond, nanos % kSecond};
}

}  // namespace tilestitch::schedule
