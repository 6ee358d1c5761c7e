// Whether two views overlap. It is exact, since a listed pair that does not conflict is a false alarm.
#pragma once

#include <algorithm>

#include <tilestitch/region.h>

namespace tilestitch::simpler {

inline bool same_strides(const Region& a, const Region& b) {
  return a.rank == b.rank && a.element_bytes == b.element_bytes &&
         std::equal(a.stride, a.stride + a.rank, b.stride);
}

inline bool same_view(const Region& a, const Region& b) {
  return a.address == b.address && same_strides(a, b) && std::equal(a.shape, a.shape + a.rank, b.shape);
}

// The axis with the longest stride, or -1 if the region is a plain run of bytes. No stride is negative.
inline int axis_to_split(const Region& region) {
  int outer = -1;
  bool is_run = true;
  int64_t run = 1;
  for (int axis = region.rank - 1; axis >= 0; --axis) {
    if (region.shape[axis] == 1 || region.stride[axis] == 0) continue;
    is_run &= region.stride[axis] == run;
    run *= region.shape[axis];
    if (outer < 0 || region.stride[axis] > region.stride[outer]) outer = axis;
  }
  return is_run ? -1 : outer;
}

inline bool share_a_byte(const Region& a, const Region& b) {
  const detail::ByteRange range_a = detail::byte_range(a);
  const detail::ByteRange range_b = detail::byte_range(b);
  if (std::max(range_a.begin, range_b.begin) >= std::min(range_a.end, range_b.end)) return false;

  const auto step_of = [](const Region& region, int axis) {
    return axis < 0 ? 0 : region.stride[axis] * region.element_bytes;
  };
  const int axis = axis_to_split(a);
  const int64_t step = step_of(a, axis);
  if (step < step_of(b, axis_to_split(b))) return share_a_byte(b, a);
  if (step == 0) return true;

  // Only the parts of `a` that reach into the range of `b` are tried.
  Region part = a;
  part.shape[axis] = 1;
  const int64_t first = std::max<int64_t>(0, (range_b.begin - detail::byte_range(part).end) / step);
  for (int64_t i = first; i < a.shape[axis] && a.address + i * step < range_b.end; ++i) {
    part.address = a.address + i * step;
    if (share_a_byte(part, b)) return true;
  }
  return false;
}

}  // namespace tilestitch::simpler
