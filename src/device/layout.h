// A host's tensor, which unlike a Region need not be one that a kernel could read.
#pragma once

#include <algorithm>
#include <cstring>

#include <tilestitch/region.h>

namespace tilestitch::device {

struct Layout {
  explicit Layout(const Region& region, bool strides_count_bytes = false, bool swapped = false)
      : address(region.address), element_bytes(region.element_bytes), rank(region.rank), swapped(swapped) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = region.shape[axis];
      byte_stride[axis] = region.stride[axis] * (strides_count_bytes ? 1 : element_bytes);
    }
  }

  bool operator==(const Layout&) const = default;

  bool empty() const { return std::count(shape, shape + rank, 0) > 0; }

  detail::ByteRange range() const {
    detail::ByteRange range{address, address + element_bytes};
    for (int axis = 0; axis < rank; ++axis) {
      (byte_stride[axis] < 0 ? range.begin : range.end) += (shape[axis] - 1) * byte_stride[axis];
    }
    return empty() ? detail::ByteRange{address, address} : range;
  }

  int64_t address;
  int32_t element_bytes;
  int32_t rank;
  int64_t shape[kMaxRank] = {};
  int64_t byte_stride[kMaxRank] = {};
  bool swapped;  // Its elements have the other byte order.
};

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

}  // namespace tilestitch::device
