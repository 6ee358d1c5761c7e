// Where the elements of a tile, or of a view of global memory, lie.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "tiles/cores/core.h"
#include "tiles/simd/simd.h"

namespace tilestitch::tiles {

template <class T>
T get(const void* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

template <class T>
void put(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

constexpr bool is_small_float(Type type) {
  return type >= kE4M3 && type != Type::Int4x2;
}

// Every instruction asks several times, and a load is quicker than the switch.
inline constexpr auto kElementBytes = [] {
  std::array<uint8_t, 8 * sizeof(TypeSet)> bytes = {};
  for (size_t type = 0; type < bytes.size(); ++type)
    bytes[type] = detail::element_bytes(static_cast<Type>(type));
  return bytes;
}();

constexpr int bytes_of(Type type) {
  return kElementBytes[static_cast<size_t>(type)];
}

constexpr int round_up(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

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
};

// `box` is a power of two.
Axis boxed_axis(int64_t inner, int64_t outer, int64_t box);

struct Matrix {
  uint8_t* data;
  int size;  // Of an element.
  Axis row, col;

  uint8_t* at(int64_t r, int64_t c) const { return data + row.offset(r) + col.offset(c); }
  Matrix transposed() const { return {data, size, col, row}; }
  Matrix from(int64_t r, int64_t c) const;
  Plane plane() const { return {data, row.inner}; }
};

// The height of a tile's boxes: that of its shape, or if `packed` only as much as its valid rows need.
inline int stored_rows(const TileView& tile, bool packed) {
  return packed && tile.valid_rows > 0 ? std::min(tile.rows, round_up(tile.valid_rows, 16)) : tile.rows;
}

Matrix matrix_of(const TileView& tile);

inline Matrix row_major(Plane plane, int size) {
  return {plane.data, size, {plane.pitch}, {size}};
}

inline Plane plane_of(const TileView& tile) {
  return {tile.data, int64_t{tile.cols} * bytes_of(tile.type)};
}

// The first `count` elements of storage from a tile's address, as one row.
inline TileView as_one_row(const TileView& tile, int count) {
  return {tile.data, 1, count, 1, count, tile.location, tile.type, Order::ND};
}

// A row-major tile over the same bytes: of a column-major one, its transpose.
inline TileView as_row_major(TileView tile) {
  if (tile.order == Order::ND) return tile;
  std::swap(tile.rows, tile.cols);
  std::swap(tile.valid_rows, tile.valid_cols);
  tile.order = Order::ND;
  return tile;
}

// The same bytes as a tile of UInt8, if the elements have 4 bits.
TileView in_bytes(const TileView& tile);

// Copies between any two layouts. The two must not overlap.
void copy(const Matrix& to, const Matrix& from, int rows, int cols);
void fill(const Matrix& to, const void* element, int rows, int cols);

// `from`, or a copy of it in `area` if it overlaps `to`. So an instruction reads before it writes.
Matrix detached(const Matrix& from, int rows, int cols, const TileView& to, Area area);

// The rows as the vector loops take them. False if they are not of that form.
bool as_lines(const Matrix& matrix, Lines& lines);

}  // namespace tilestitch::tiles
