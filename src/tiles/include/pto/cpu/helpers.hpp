// The small functions and traits that PTO gives kernels.
#pragma once

#include <pto/cpu/constants.hpp>

namespace pto {

constexpr int32_t CeilDivision(int32_t count, int32_t by) {
  return by == 0 ? 0 : (count + by - 1) / by;
}

constexpr uint32_t CeilAlignment(uint32_t count, uint32_t multiple) {
  return multiple == 0 ? 0 : (count + multiple - 1) / multiple * multiple;
}

template <class T, class... Choices>
inline constexpr bool isSupportType = (std::is_same_v<T, Choices> || ...);

}  // namespace pto
