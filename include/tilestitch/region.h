// A strided view of memory, without a type.
#pragma once

#include <tilestitch/detail/abi.h>

namespace tilestitch {

// Element (i0, i1, ...) starts at address + element_bytes * (i0 * stride[0] + i1 * stride[1] + ...).
// Strides may be zero or negative. Entries past `rank` mean nothing.
struct Region {
  int64_t address;
  int32_t element_bytes;
  int32_t rank;
  int64_t shape[kMaxRank];
  int64_t stride[kMaxRank];
};

namespace detail {

inline int64_t element_count(const Region& region) {
  int64_t count = 1;
  for (int axis = 0; axis < region.rank; ++axis) count *= region.shape[axis];
  return count;
}

// Gives the shape row-major strides.
inline void pack(Region& region) {
  int64_t stride = 1;
  for (int axis = region.rank - 1; axis >= 0; --axis) {
    region.stride[axis] = stride;
    stride *= region.shape[axis] > 0 ? region.shape[axis] : 1;
  }
}

struct ByteRange {
  int64_t begin;
  int64_t end;
};

// From the region's lowest byte to just past its highest.
inline ByteRange byte_range(const Region& region) {
  ByteRange range{region.address, region.address + region.element_bytes};
  for (int axis = 0; axis < region.rank; ++axis) {
    if (region.shape[axis] == 0) return {region.address, region.address};
    const int64_t reach = (region.shape[axis] - 1) * region.stride[axis] * region.element_bytes;
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

}  // namespace detail
}  // namespace tilestitch
