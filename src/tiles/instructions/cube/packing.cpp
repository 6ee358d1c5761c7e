#include "tiles/instructions/cube/packing.h"

#include <algorithm>

#include "tiles/instructions/convert/small_types.h"
#include "tiles/instructions/element.h"

namespace tilestitch::tiles {
namespace {

// The 8-bit or 4-bit floats of a tile, one at a time.
class SmallFloats {
 public:
  explicit SmallFloats(const TileView& tile)
      : bytes_(matrix_of(in_bytes(tile))),
        row_shift_(in_bytes(tile).rows != tile.rows ? 1 : 0),
        col_shift_(in_bytes(tile).cols != tile.cols ? 1 : 0),
        mask_(has_four_bits(tile.type) ? 0xf : 0xff) {}

  int bits(int row, int col) const { return *byte(row, col) >> first_bit(row, col) & mask_; }

  void set_bits(int row, int col, int bits) const {
    uint8_t* const target = byte(row, col);
    *target = (*target & ~(mask_ << first_bit(row, col))) | bits << first_bit(row, col);
  }

 private:
  uint8_t* byte(int row, int col) const { return bytes_.at(row >> row_shift_, col >> col_shift_); }
  int first_bit(int row, int col) const { return 4 * ((row & row_shift_) | (col & col_shift_)); }

  Matrix bytes_;
  int row_shift_, col_shift_;  // 1 for the axis along which two values share a byte.
  int mask_;
};

void copy_nibbles(const TileView& to, const TileView& source, int row, int col) {
  const SmallFloats target(to), from(source);
  for (int r = 0; r < to.valid_rows; ++r) {
    for (int c = 0; c < to.valid_cols; ++c) target.set_bits(r, c, from.bits(row + r, col + c));
  }
}

void pack_small_floats(const TileView& tile) {
  const Matrix target = Packed(tile).floats(tile.location);
  const SmallFloats from(tile);
  const float* const values = format_of(tile.type).values;
  for (int r = 0; r < tile.valid_rows; ++r) {
    for (int c = 0; c < tile.valid_cols; ++c) put(target.at(r, c), values[from.bits(r, c)]);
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
  return tile.data + int64_t{tile.rows} * tile.cols * bits_of(tile.type) / 8;
}

// Makes the packed form of `to`, which replaces that of every tile that shares bytes with it. `from` has the
// same values, and may be quicker to read.
void pack_matrix(const TileView& to, const Matrix& from, Type type) {
  if (is_small_float(type)) {
    pack_small_floats(to);
  } else {
    const auto pack_side = to.location == TileType::Left ? pack_left : pack_right;
    pack_side(Packed(to), from, type, to.valid_rows, to.valid_cols);
  }
  std::vector<TileView>& packed = this_core().state.packed;
  std::erase_if(packed,
                [&](const TileView& other) { return other.data < end_of(to) && to.data < end_of(other); });
  packed.push_back(to);
}

}  // namespace

void pack(const TileView& to, const TileView& source, int row, int col) {
  const Matrix from = matrix_of(source).from(row, col);
  if (has_four_bits(source.type)) {
    copy_nibbles(to, source, row, col);
  } else {
    copy(matrix_of(to), from, to.valid_rows, to.valid_cols);
  }
  pack_matrix(to, from, source.type);
}

void refresh_packed(const TileView& tile) {
  const auto serves = [&](const TileView& packed) {
    if (packed.data != tile.data || packed.type != tile.type) return false;
    return tile.location == TileType::Left ? packed.cols == tile.cols && packed.rows >= tile.valid_rows
                                           : packed.rows == tile.rows && packed.cols >= tile.valid_cols;
  };
  if (std::ranges::any_of(this_core().state.packed, serves)) return;
  TileView whole = tile;
  whole.valid_rows = tile.rows;
  whole.valid_cols = tile.cols;
  pack_matrix(whole, matrix_of(tile), tile.type);
}

}  // namespace tilestitch::tiles
