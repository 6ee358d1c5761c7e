#pragma once

#include <chrono>
#include <cstdint>

namespace tilestitch::schedule {

inline int64_t now_nanos() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace tilestitch::schedule
