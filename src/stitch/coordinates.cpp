#include "stitch/coordinates.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace tilestitch::stitch {

Coordinates::Coordinates(const Region* tensors, size_t count) : origin_(INT64_MAX) {
  for (size_t i = 0; i < count; ++i) {
    origin_ = std::min(origin_, detail::byte_range(tensors[i]).begin);
    refine(tensors[i]);
  }
}

bool Coordinates::same_pitches(const Coordinates& other) const {
  return std::equal(pitch_, pitch_ + levels_, other.pitch_, other.pitch_ + other.levels_);
}

void Coordinates::refine(const Region& region) {
  int64_t strides[kMaxRank] = {};
  for (int axis = 0; axis < region.rank; ++axis) {
    if (region.shape[axis] > 1) strides[axis] = std::abs(region.stride[axis]) * region.element_bytes;
  }
  int64_t outer = 0;
  while (true) {
    int64_t& widest = *std::max_element(strides, strides + kMaxRank);
    if (widest <= region.element_bytes) return;
    // A stepped axis, as in x[:, ::3], need not divide the one outside it. What they share still does.
    const int64_t pitch = std::gcd(outer, widest);
    if (pitch > region.element_bytes && insert(pitch)) outer = pitch;
    widest = 0;
  }
}

bool Coordinates::insert(int64_t pitch) {
  int level = 0;
  while (pitch_[level] > pitch) ++level;
  if (pitch_[level] == pitch) return true;
  const bool divides = pitch % pitch_[level] == 0 && (level == 0 || pitch_[level - 1] % pitch == 0);
  if (!divides || levels_ == kMaxLevels) return false;
  std::copy_backward(pitch_ + level, pitch_ + levels_, pitch_ + levels_ + 1);
  pitch_[level] = pitch;
  ++levels_;
  for (int inner = 1; inner < levels_; ++inner) radix_[inner] = pitch_[inner - 1] / pitch_[inner];
  return true;
}

// Returns whether bytes that the axis skips may have been taken in.
bool Coordinates::widen(int64_t stride, int64_t extent, Placement& placement) const {
  if (stride == 0) return false;
  if (stride < 0) {
    placement.offset += (extent - 1) * stride;
    stride = -stride;
  }
  int level = 0;
  while (stride % pitch_[level] != 0) ++level;
  const int64_t step = stride / pitch_[level];
  const bool has_gaps = placement.count[level] < step;
  placement.count[level] += (extent - 1) * step;
  return has_gaps;
}

bool Coordinates::intersect(const Box& a, const Box& b) const {
  for (int level = 0; level < levels_; ++level) {
    if (a.end[level] <= b.begin[level] || b.end[level] <= a.begin[level]) return false;
  }
  return true;
}

bool Coordinates::equal(const Box& a, const Box& b) const {
  for (int level = 0; level < levels_; ++level) {
    if (a.begin[level] != b.begin[level] || a.end[level] != b.end[level]) return false;
  }
  return true;
}

bool Coordinates::overlap(const Region& a, const Region& b) const {
  Placement of_a;
  Placement of_b;
  if (place(a, of_a) == Fit::Empty || place(b, of_b) == Fit::Empty) return false;
  bool found = false;
  cover(of_a, [&](const Box& first) {
    cover(of_b, [&](const Box& second) { found = found || intersect(first, second); });
  });
  return found;
}

}  // namespace tilestitch::stitch
