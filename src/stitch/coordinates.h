// Turns regions into boxes. Each byte of a table gets coordinates, as an array's strides do.
#pragma once

#include <cstddef>

#include <tilestitch/region.h>

namespace tilestitch::stitch {

inline constexpr int kMaxLevels = kMaxRank + 1;

struct Box {
  int64_t begin[kMaxLevels];
  int64_t end[kMaxLevels];
};

// The bytes offset + i0 * pitch[0] + i1 * pitch[1] + ..., for each i below its count. Unlike a box, it may
// run past the end of a row.
struct Placement {
  int64_t offset;
  int64_t count[kMaxLevels];
};

enum class Fit { Empty, Exact, Widened };

// Whether the regions differ at most in their address.
inline bool same_layout(const Region& a, const Region& b) {
  if (a.rank != b.rank || a.element_bytes != b.element_bytes) return false;
  for (int axis = 0; axis < a.rank; ++axis) {
    if (a.shape[axis] != b.shape[axis] || a.stride[axis] != b.stride[axis]) return false;
  }
  return true;
}

class Coordinates {
 public:
  Coordinates() = default;
  Coordinates(const Region* tensors, size_t count);

  int levels() const { return levels_; }
  int64_t pitch(int level) const { return pitch_[level]; }
  // The number of coordinates on a level. The outermost has no end.
  int64_t radix(int level) const { return radix_[level]; }
  int64_t origin() const { return origin_; }
  int64_t offset_of(const Region& region) const { return region.address - origin_; }
  bool same_pitches(const Coordinates& other) const;

  // Adds the region's strides as levels, where they fit between those that are there.
  void refine(const Region& region);

  // An axis whose stride is no pitch is widened to take in its gaps.
  Fit place(const Region& region, Placement& placement) const;

  // Calls emit(box) for boxes that together are the placement: one, unless it runs past the end of a row.
  template <class Emit>
  void cover(const Placement& placement, Emit&& emit) const;

  // Sets `box` as if no row had an end. Returns the innermost level that runs past one, or 0.
  int locate(const Placement& placement, Box& box) const;

  bool intersect(const Box& a, const Box& b) const;
  bool equal(const Box& a, const Box& b) const;
  // Whether the regions may share a byte.
  bool overlap(const Region& a, const Region& b) const;

 private:
  bool insert(int64_t pitch);
  bool widen(int64_t stride, int64_t extent, Placement& placement) const;

  int64_t origin_ = 0;
  int levels_ = 1;
  // In bytes. Each divides the one before, and the last is 1.
  int64_t pitch_[kMaxLevels] = {1};
  int64_t radix_[kMaxLevels] = {INT64_MAX};
};

inline Fit Coordinates::place(const Region& region, Placement& placement) const {
  const int last = levels_ - 1;
  const int64_t element_bytes = region.element_bytes;
  placement.offset = offset_of(region);
  for (int64_t& count : placement.count) count = 1;
  placement.count[last] = element_bytes;

  Fit fit = Fit::Exact;
  for (int axis = region.rank - 1; axis >= 0; --axis) {
    const int64_t extent = region.shape[axis];
    if (extent == 1) continue;
    if (extent == 0) return Fit::Empty;
    const int64_t stride = region.stride[axis] * element_bytes;
    if (stride == element_bytes) {
      placement.count[last] += (extent - 1) * stride;
      continue;
    }
    int level = 0;
    while (level < last && pitch_[level] != stride) ++level;
    if (level < last) {
      placement.count[level] += extent - 1;
    } else if (widen(stride, extent, placement)) {
      fit = Fit::Widened;
    }
  }
  return fit;
}

inline int Coordinates::locate(const Placement& placement, Box& box) const {
  const int last = levels_ - 1;
  auto rest = static_cast<uint64_t>(placement.offset);
  int overrun = 0;
  for (int level = 0; level <= last; ++level) {
    uint64_t begin = rest;
    if (level < last) {
      begin = rest / static_cast<uint64_t>(pitch_[level]);
      rest %= static_cast<uint64_t>(pitch_[level]);
    }
    box.begin[level] = static_cast<int64_t>(begin);
    box.end[level] = box.begin[level] + placement.count[level];
    if (box.end[level] > radix_[level]) overrun = level;
  }
  return overrun;
}

template <class Emit>
void Coordinates::cover(const Placement& placement, Emit&& emit) const {
  Box box;
  const int level = locate(placement, box);
  if (level == 0) {
    emit(box);
    return;
  }
  // The rest of the first row, then whole rows, then the start of the last row.
  const int64_t count = placement.count[level];
  const int64_t head = box.begin[level] == 0 ? 0 : radix_[level] - box.begin[level];
  const int64_t rows = (count - head) / radix_[level];
  const int64_t tail = (count - head) % radix_[level];
  const auto cover_part = [&](int64_t skipped, int64_t length, int64_t more_rows) {
    Placement part = placement;
    part.offset += skipped * pitch_[level];
    part.count[level] = length;
    part.count[level - 1] += more_rows;
    cover(part, emit);
  };
  if (head > 0) cover_part(0, head, 0);
  if (rows > 0) cover_part(head, radix_[level], rows - 1);
  if (tail > 0) cover_part(count - tail, tail, 0);
}

}  // namespace tilestitch::stitch
