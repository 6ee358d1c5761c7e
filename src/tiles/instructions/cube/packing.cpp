#include "tiles/instructions/cube/packing.h"

#include <algorithm>

#include "tiles/instructions/element.h"

namespace tilestitch::tiles {
namespace {

// The 8-bit and 4-bit floats, one at a time.
void pack_small_floats(const TileView& to, const TileView& source, int row, int col) {
  const Matrix target = Packed(to).floats(to.location);
  const TileView bytes = in_bytes(source);
  const Matrix from = matrix_of(bytes);
  const bool nibbles = has_four_bits(source.type);
  const bool along_rows = bytes.cols != source.cols;
  float values[256];
  for (int bits = 0; bits < 256; ++bits) {
    const auto byte = static_cast<uint8_t>(bits);
    values[bits] = static_cast<float>(get_real(&byte, source.type));
  }
  const auto bits_at = [&](int r, int c) -> int {
    if (!nibbles) return *from.at(r, c);
    return along_rows ? *from.at(r, c / 2) >> (c % 2 * 4) : *from.at(r / 2, c) >> (r % 2 * 4);
  };
  for (int r = row; r < row + to.valid_rows; ++r) {
    for (int c = col; c < col + to.valid_cols; ++c) {
      put(target.at(r - row, c - col), values[bits_at(r, c)]);
    }
  }
}

bool is_nz(const Matrix& matrix) {
  return !matrix.row.boxed() && matrix.row.inner == 32 && matrix.col.inner == matrix.size &&
         matrix.col.start == 0;
}

// `from` itself if it is NZ, or else an NZ copy.
Matrix as_nz(const Matrix& from, int rows, int cols) {
  if (is_nz(from)) return from;
  const Matrix copied = {
      scratch(Area::First), from.size, {32}, boxed_axis(from.size, 32 * rows, 32 / from.size)};
  copy(copied, from, rows, cols);
  return copied;
}

void pack_left(const Packed& to, const Matrix& from, Type type, int rows, int cols) {
  if (type == to.word) return copy(row_major(to.plane, from.size), from, rows, cols);
  const Plane dense = {scratch(Area::First), to.plane.pitch / 4 * from.size};
  copy(row_major(dense, from.size), from, rows, cols);
  convert(to.plane, Type::Float32, dense, type, rows, cols);
}

// Each strip of a ZN source is 32 bytes deep, and holds the columns one after another.
void pack_right_from_zn(const Packed& to, const Matrix& from, Type type, int rows, int cols) {
  const Simd& loops = simd();
  const int depth = 32 / from.size;
  const int boxes = (cols + 15) / 16;
  for (int row = 0; row < rows; row += depth) {
    const Plane target = {to.plane.data + 64 * row / to.per_word, 64};
    if (type == to.word) {
      loops.transpose_boxes(target, to.plane.pitch, from.at(row, 0), boxes);
      continue;
    }
    // Widen the strip, and break it into strips of 8 floats.
    const Plane wide = {scratch(Area::First), 4 * depth};
    const Lines strips = {{scratch(Area::Second), 32}, 32, 512 * int64_t{boxes}};
    convert(wide, Type::Float32, {from.at(row, 0), 32}, type, cols, depth);
    loops.copy(strips, {wide}, cols, wide.pitch);
    for (int strip = 0; strip < depth / 8; ++strip) {
      loops.transpose_boxes({target.row(8 * strip), 64}, to.plane.pitch, strips.data + strip * strips.step,
                            boxes);
    }
  }
}

void pack_right(const Packed& to, const Matrix& source, Type type, int rows, int cols) {
  if (is_nz(source.transposed())) return pack_right_from_zn(to, source, type, rows, cols);
  if (type == Type::Float32) return copy(to.floats(TileType::Right), source, rows, cols);
  const Matrix from = as_nz(source, rows, cols);
  for (int col = 0; col < cols; col += 16) {
    uint8_t* const block = to.plane.row(col / 16);
    if (type == to.word) {
      simd().interleave(block, from.at(0, col), from.size, (rows + to.per_word - 1) / to.per_word);
    } else {
      convert({block, 64}, Type::Float32, {from.at(0, col), 32}, type, rows, 16);
    }
  }
}

const uint8_t* end_of(const TileView& tile) {
  return tile.data + int64_t{tile.rows} * tile.cols * bytes_of(tile.type);
}

// Makes the packed form of `to`, which replaces that of every tile that shares bytes with it.
void pack_matrix(const TileView& to, const Matrix& from, Type type) {
  (to.location == TileType::Left ? pack_left : pack_right)(Packed(to), from, type, to.valid_rows,
                                                           to.valid_cols);
  std::vector<TileView>& packed = this_core().state.packed;
  std::erase_if(packed,
                [&](const TileView& other) { return other.data < end_of(to) && to.data < end_of(other); });
  packed.push_back(to);
}

}  // namespace

void pack(const TileView& to, const TileView& source, int row, int col) {
  if (is_small_float(source.type)) return pack_small_floats(to, source, row, col);
  const Matrix from = matrix_of(source).from(row, col);
  copy(matrix_of(to), from, to.valid_rows, to.valid_cols);
  pack_matrix(to, from, source.type);
}

void refresh_packed(const TileView& tile) {
  const auto serves = [&](const TileView& packed) {
    if (packed.data != tile.data || packed.type != tile.type) return false;
    return tile.location == TileType::Left ? packed.cols == tile.cols && packed.rows >= tile.valid_rows
                                           : packed.rows == tile.rows && packed.cols >= tile.valid_cols;
  };
  if (is_small_float(tile.type) || std::ranges::any_of(this_core().state.packed, serves)) return;
  TileView whole = tile;
  whole.valid_rows = tile.rows;
  whole.valid_cols = tile.cols;
  pack_matrix(whole, matrix_of(tile), tile.type);
}

}  // namespace tilestitch::tiles
