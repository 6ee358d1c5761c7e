// Where the elements of a tile, or of a view of global memory, lie.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "tiles/cores/core.h"
#include "tiles/instructions/axes.h"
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

// The vector unit moves blocks, and computes a repeat at a time.
constexpr int kBlockBytes = pto::BLOCK_BYTE_SIZE, kRepeatBytes = pto::REPEAT_BYTE;

// Sizes are powers of two, and a division would be the dearest part of many a check.
constexpr int elements_per_block(Type type) {
  return kBlockBytes >> __builtin_ctz(bytes_of(type));
}

constexpr int elements_per_repeat(Type type) {
  return kRepeatBytes >> __builtin_ctz(bytes_of(type));
}

constexpr int round_up(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

inline int64_t storage_of(const TileView& tile) {
  return int64_t{tile.rows} * tile.cols * bytes_of(tile.type);
}

inline bool share_storage(const TileView& a, const TileView& b) {
  return a.data <= b.data ? b.data - a.data < storage_of(a) : a.data - b.data < storage_of(b);
}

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

inline TileView retyped(TileView tile, Type type) {
  tile.type = type;
  return tile;
}

// The transpose of a DN, ZN or NN tile, over the same bytes.
inline TileView transposed(TileView tile) {
  std::swap(tile.rows, tile.cols);
  std::swap(tile.valid_rows, tile.valid_cols);
  std::swap(tile.box_rows, tile.box_cols);
  tile.order = tile.order == Order::DN ? Order::ND : tile.order == Order::ZN ? Order::NZ : Order::ZZ;
  return tile;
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

// The same for all of a tile's storage. A copy is in no buffer, so the monitors must not be told of it.
inline TileView detached(TileView from, const TileView& to, Area area) {
  if (share_storage(from, to)) [[unlikely]] {
    from.data = static_cast<uint8_t*>(std::memcpy(scratch(area), from.data, storage_of(from)));
  }
  return from;
}

// For an instruction with two results.
inline TileView detached(const TileView& from, const TileView& to, const TileView& also_to, Area area) {
  return detached(detached(from, to, area), also_to, area);
}

// The rows as the vector loops take them. False if they are not of that form.
bool as_lines(const Matrix& matrix, Lines& lines);

}  // namespace tilestitch::tiles
