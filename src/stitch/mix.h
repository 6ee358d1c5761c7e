// A hash of a few integers.
#pragma once

#include <cstdint>

namespace tilestitch::stitch {

// The high bits are the best.
inline uint64_t mix(uint64_t hash, int64_t value) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return (hash + static_cast<uint64_t>(value)) * kGoldenRatio;
}

}  // namespace tilestitch::stitch
