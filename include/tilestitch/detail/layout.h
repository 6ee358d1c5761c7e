// Which bytes a strided tensor has. Private. Front ends compile it for the AICPU too, so it is C++17.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>

#include <tilestitch/region.h>

namespace tilestitch::detail {

// Unlike a Region, it need not be a tensor that a kernel could read.
struct Layout {
  explicit Layout(const Region& region, bool strides_count_bytes = false, bool swapped = false)
      : address(region.address), element_bytes(region.element_bytes), rank(region.rank), swapped(swapped) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = region.shape[axis];
      byte_stride[axis] = region.stride[axis] * (strides_count_bytes ? 1 : element_bytes);
    }
  }

  bool has_strides_of(const Layout& other) const {
    return rank == other.rank && element_bytes == other.element_bytes &&
           std::equal(byte_stride, byte_stride + rank, other.byte_stride);
  }

  bool operator==(const Layout& other) const {
    return address == other.address && swapped == other.swapped && has_strides_of(other) &&
           std::equal(shape, shape + rank, other.shape);
  }

  bool empty() const { return std::count(shape, shape + rank, 0) > 0; }

  ByteRange range() const {
    ByteRange range{address, address + element_bytes};
    for (int axis = 0; axis < rank; ++axis) {
      (byte_stride[axis] < 0 ? range.begin : range.end) += (shape[axis] - 1) * byte_stride[axis];
    }
    return empty() ? ByteRange{address, address} : range;
  }

  int64_t address;
  int32_t element_bytes;
  int32_t rank;
  int64_t shape[kMaxRank] = {};
  int64_t byte_stride[kMaxRank] = {};
  bool swapped;  // Its elements have the other byte order.
};

// Whether two have a byte in common is NP-hard, so a search this long answers yes. Slices and transposes of
// one array take a few steps.
inline constexpr int kMaxOverlapSteps = 100'000;

// For each stride, the largest first, how often it may be taken.
using Terms = std::map<int64_t, int64_t, std::greater<>>;

// Whether the terms from `first` on, which come to at most `reach`, can add up to `target`.
inline bool can_add_up(const Terms& terms, Terms::const_iterator first, int64_t reach, int64_t target,
                       int& steps) {
  if (first == terms.end()) return target == 0;
  if (++steps > kMaxOverlapSteps) return true;

  // The larger terms give only multiples of their common divisor, and the smaller must make up the rest.
  int64_t divisor = 0;
  int64_t smaller = reach;
  for (auto term = first; term != terms.end(); ++term) {
    divisor = std::gcd(divisor, term->first);
    smaller -= term->first * term->second;
    if (target % divisor > smaller) return false;
  }

  const auto [stride, most] = *first;
  reach -= stride * most;
  for (int64_t times = std::min(most, target / stride); times >= 0 && target - times * stride <= reach;
       --times) {
    if (can_add_up(terms, std::next(first), reach, target - times * stride, steps)) return true;
  }
  return false;
}

// A common byte is some strides above a's lowest and some below b's highest.
inline bool overlap(const Layout& a, const Layout& b) {
  const ByteRange of_a = a.range();
  const ByteRange of_b = b.range();
  if (std::max(of_a.begin, of_b.begin) >= std::min(of_a.end, of_b.end)) return false;
  Terms terms;
  for (const Layout* layout : {&a, &b}) {
    terms[1] += layout->element_bytes - 1;
    for (int axis = 0; axis < layout->rank; ++axis) {
      terms[std::abs(layout->byte_stride[axis])] += layout->shape[axis] - 1;
    }
  }
  terms.erase(0);
  const int64_t reach = (of_a.end - 1 - of_a.begin) + (of_b.end - 1 - of_b.begin);
  int steps = 0;
  return can_add_up(terms, terms.begin(), reach, of_b.end - 1 - of_a.begin, steps);
}

// Two elements that meet first differ on some axis, and still meet when moved until one has index 0 there.
inline bool overlaps_itself(Layout layout) {
  if (layout.empty()) return false;
  for (int axis = 0; axis < layout.rank; ++axis) {
    Layout rest = layout;
    rest.address += layout.byte_stride[axis];
    --rest.shape[axis];
    layout.shape[axis] = 1;
    if (overlap(layout, rest)) return true;
  }
  return false;
}

}  // namespace tilestitch::detail
