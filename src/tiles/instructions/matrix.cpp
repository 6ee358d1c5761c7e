#include "tiles/instructions/matrix.h"

#include <cstring>

namespace tilestitch::tiles {
namespace {

template <int kSize>
void copy_elements(const Matrix to, const Matrix from, int rows, int cols) {
  // Strips of columns keep the lines of a transposed operand in the cache.
  constexpr int kStrip = 8;
  for (int first = 0; first < cols; first += kStrip) {
    const int count = cols - first < kStrip ? cols - first : kStrip;
    int64_t to_offsets[kStrip];
    int64_t from_offsets[kStrip];
    for (int c = 0; c < count; ++c) {
      to_offsets[c] = to.col.offset(first + c);
      from_offsets[c] = from.col.offset(first + c);
    }
    for (int r = 0; r < rows; ++r) {
      uint8_t* const target = to.data + to.row.offset(r);
      const uint8_t* const source = from.data + from.row.offset(r);
      for (int c = 0; c < count; ++c) std::memcpy(target + to_offsets[c], source + from_offsets[c], kSize);
    }
  }
}

// `to` has its rows contiguous and `from` its columns. Takes 8 rows at a time through two buffers.
void transpose_words(const Lines& to, const Lines& from, int rows, int cols) {
  const int boxes = (cols + 15) / 16;
  const Lines before = {{scratch(Area::Transposition), 32}};
  const Lines after = {{before.data + boxes * 512, int64_t{boxes} * 64}};
  const Simd& loops = simd();
  for (int first = 0; first < rows; first += 8) {
    const int count = rows - first < 8 ? rows - first : 8;
    loops.copy(before, {{from.data + from.offset(4 * first), from.pitch}}, cols, 4 * count);
    loops.transpose_boxes(after, 64, before.data, boxes);
    loops.copy({{to.row(first), to.pitch}, to.chunk, to.step}, after, count, 4 * cols);
  }
}

}  // namespace

Matrix matrix_of(const TileView& tile) {
  const int size = bytes_of(tile.type);
  const int64_t h = tile.box_rows;
  const int64_t w = tile.box_cols;
  const int64_t rows =
      stored_rows(tile, tile.location == TileType::Acc && tile.compact == pto::CompactMode::Normal);
  const int64_t cols = tile.cols;
  switch (tile.order) {
    case Order::ND:
      return {tile.data, size, {cols * size}, {size}};
    case Order::DN:
      return {tile.data, size, {size}, {rows * size}};
    case Order::NZ:
      return {tile.data, size, {w * size}, boxed_axis(size, rows * w * size, w)};
    case Order::ZN:
      return {tile.data, size, boxed_axis(size, cols * h * size, h), {h * size}};
    case Order::ZZ:
      if (rows == 1) return {tile.data, size, {cols * size}, {size}};  // A vector has no boxes.
      return {tile.data, size, boxed_axis(w * size, cols * h * size, h), boxed_axis(size, h * w * size, w)};
    case Order::NN:
      break;
  }
  return {tile.data, size, boxed_axis(size, h * w * size, h), boxed_axis(h * size, rows * w * size, w)};
}

TileView in_bytes(const TileView& tile) {
  if (!has_four_bits(tile.type)) return tile;
  TileView bytes = tile;
  bytes.type = Type::UInt8;
  const bool by_rows = tile.order == Order::ND || tile.order == Order::NZ || tile.order == Order::ZZ;
  int32_t& valid = by_rows ? bytes.valid_cols : bytes.valid_rows;
  uint8_t& box = by_rows ? bytes.box_cols : bytes.box_rows;
  (by_rows ? bytes.cols : bytes.rows) /= 2;
  valid = (valid + 1) / 2;
  box = (box + 1) / 2;
  return bytes;
}

bool as_lines(const Matrix& matrix, Lines& lines) {
  if (matrix.row.boxed() || matrix.col.inner != matrix.size || matrix.col.start != 0) return false;
  const int64_t chunk = matrix.col.boxed() ? matrix.col.box() * matrix.size : 0;
  lines = {matrix.plane(), static_cast<int>(chunk), matrix.col.outer};
  return chunk == 0 || chunk == 32 || chunk == 64;
}

void copy(const Matrix& to, const Matrix& from, int rows, int cols) {
  if (rows <= 0 || cols <= 0) return;
  Lines to_rows{}, from_rows{}, to_cols{}, from_cols{};
  const bool to_has_rows = as_lines(to, to_rows);
  const bool from_has_rows = as_lines(from, from_rows);
  if (to_has_rows && from_has_rows) return simd().copy(to_rows, from_rows, rows, int64_t{cols} * to.size);

  const bool to_has_cols = as_lines(to.transposed(), to_cols);
  const bool from_has_cols = as_lines(from.transposed(), from_cols);
  if (to_has_cols && from_has_cols) return simd().copy(to_cols, from_cols, cols, int64_t{rows} * to.size);

  if (to.size == 4 && rows >= 8 && cols >= 8) {
    if (to_has_rows && from_has_cols) return transpose_words(to_rows, from_cols, rows, cols);
    if (to_has_cols && from_has_rows) return transpose_words(to_cols, from_rows, cols, rows);
  }
  if (to.size == 1) return copy_elements<1>(to, from, rows, cols);
  if (to.size == 2) return copy_elements<2>(to, from, rows, cols);
  if (to.size == 4) return copy_elements<4>(to, from, rows, cols);
  copy_elements<8>(to, from, rows, cols);
}

void fill(const Matrix& to, const void* element, int rows, int cols) {
  if (rows <= 0 || cols <= 0) return;
  uint64_t pattern = 0;
  std::memcpy(&pattern, element, to.size);
  for (int bits = 8 * to.size; bits < 64; bits *= 2) pattern |= pattern << bits;

  Lines lines{};
  if (as_lines(to, lines) && lines.chunk == 0)
    return simd().fill(lines, pattern, rows, int64_t{cols} * to.size);
  if (as_lines(to.transposed(), lines) && lines.chunk == 0) {
    return simd().fill(lines, pattern, cols, int64_t{rows} * to.size);
  }
  copy(to, {reinterpret_cast<uint8_t*>(&pattern), to.size, {0}, {0}}, rows, cols);
}

Matrix detached(const Matrix& from, int rows, int cols, const TileView& to, Area area) {
  const uint8_t* const to_end = to.data + storage_of(to);
  if (from.data >= to_end || from.at(rows - 1, cols - 1) + from.size <= to.data) return from;
  const Matrix kept = row_major({scratch(area), int64_t{cols} * from.size}, from.size);
  copy(kept, from, rows, cols);
  return kept;
}

}  // namespace tilestitch::tiles
