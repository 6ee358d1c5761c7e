#include "api/overlap.h"

#include <map>
#include <numeric>

namespace tilestitch::api {
namespace {

// For each stride, the largest first, how often it may be taken.
using Terms = std::map<int64_t, int64_t, std::greater<>>;

// Whether the terms from `first` on, which come to at most `reach`, can add up to `target`.
bool can_add_up(const Terms& terms, Terms::const_iterator first, int64_t reach, int64_t target, int& steps) {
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

}  // namespace

// A common byte is some strides above a's lowest and some below b's highest.
bool overlap(const device::Layout& a, const device::Layout& b) {
  const detail::ByteRange of_a = a.range();
  const detail::ByteRange of_b = b.range();
  if (std::max(of_a.begin, of_b.begin) >= std::min(of_a.end, of_b.end)) return false;
  Terms terms;
  for (const device::Layout* layout : {&a, &b}) {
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
bool overlaps_itself(device::Layout layout) {
  if (layout.empty()) return false;
  for (int axis = 0; axis < layout.rank; ++axis) {
    device::Layout rest = layout;
    rest.address += layout.byte_stride[axis];
    --rest.shape[axis];
    layout.shape[axis] = 1;
    if (overlap(layout, rest)) return true;
  }
  return false;
}

}  // namespace tilestitch::api
