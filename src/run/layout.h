// How a tensor lies in memory, and copies between two layouts of one.
#pragma once

#include <cstring>
#include <string>

#include <tilestitch/detail/layout.h>

namespace tilestitch::run {

using detail::Layout;

inline Layout bytes_at(int64_t address, int64_t count) {
  return Layout(Region{address, 1, 1, {count}, {1}});
}

// Such as "3, 4".
inline std::string list_extents(const Region& region) {
  std::string extents;
  for (int axis = 0; axis < region.rank; ++axis)
    extents += (axis == 0 ? "" : ", ") + std::to_string(region.shape[axis]);
  return extents;
}

// The stride of an axis of one element says nothing.
inline bool is_row_major(const Region& region) {
  Region packed = region;
  detail::pack(packed);
  for (int axis = 0; axis < region.rank; ++axis) {
    if (region.shape[axis] > 1 && region.stride[axis] != packed.stride[axis]) return false;
  }
  return true;
}

inline void copy_axis(const Layout& from, const Layout& to, int axis, const char* source, char* target) {
  const int64_t bytes = from.element_bytes;
  const bool swaps = from.swapped != to.swapped;
  if (axis == from.rank && swaps) {
    std::reverse_copy(source, source + bytes, target);
  } else if (axis == from.rank) {
    std::memcpy(target, source, static_cast<size_t>(bytes));
  } else if (axis == from.rank - 1 && from.byte_stride[axis] == bytes && to.byte_stride[axis] == bytes &&
             !swaps) {
    std::memcpy(target, source, static_cast<size_t>(from.shape[axis] * bytes));
  } else {
    for (int64_t i = 0; i < from.shape[axis]; ++i) {
      copy_axis(from, to, axis + 1, source + i * from.byte_stride[axis], target + i * to.byte_stride[axis]);
    }
  }
}

// The two have one shape. What lies between their elements is neither read nor written.
inline void copy_elements(const Layout& from, const Layout& to) {
  if (from.empty()) return;
  copy_axis(from, to, 0, reinterpret_cast<const char*>(from.address), reinterpret_cast<char*>(to.address));
}

}  // namespace tilestitch::run
