// Where the elements of a matrix lie, in any layout.
#pragma once

#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

// In every layout, an element's offset is one part from its row plus one from its column.
struct Axis {
  static constexpr int kUnboxed = 31;

  int64_t inner;         // Bytes to the next index within a box.
  int64_t outer = 0;     // Bytes to the next box.
  int shift = kUnboxed;  // A box has 1 << shift indices.
  int start = 0;         // Where in its box index 0 is.

  bool boxed() const { return shift != kUnboxed; }
  int64_t box() const { return int64_t{1} << shift; }
  int64_t offset(int64_t index) const {
    return ((index + start) >> shift) * outer + ((index + start) & (box() - 1)) * inner;
  }

  // Makes `index` the first, and gives the bytes by which the matrix's address moves.
  int64_t advance(int64_t index) {
    if (!boxed()) return index * inner;
    const int64_t boxes = (index + start) >> shift;
    start = static_cast<int>((index + start) & (box() - 1));
    return boxes * outer;
  }
};

// `box` is a power of two.
inline Axis boxed_axis(int64_t inner, int64_t outer, int64_t box) {
  if (outer == inner * box) return {inner};
  return {inner, outer, __builtin_ctzll(box)};
}

struct Matrix {
  uint8_t* data;
  int size;  // Of an element.
  Axis row, col;

  uint8_t* at(int64_t r, int64_t c) const { return data + row.offset(r) + col.offset(c); }
  Matrix transposed() const { return {data, size, col, row}; }
  Plane plane() const { return {data, row.inner}; }

  Matrix from(int64_t r, int64_t c) const {
    Matrix window = *this;
    window.data += window.row.advance(r) + window.col.advance(c);
    return window;
  }
};

inline bool is_row_major(const Matrix& matrix) {
  return !matrix.row.boxed() && !matrix.col.boxed() && matrix.col.inner == matrix.size;
}

struct Size {
  int rows, cols;
};

}  // namespace tilestitch::tiles
