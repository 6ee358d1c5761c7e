#include "tiles/instructions/cube/packing.h"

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

void pack_small_floats(const Packed& to, const TileView& source, int row, int col, int rows, int cols) {
  const Matrix target = to.matrix();
  const SmallFloats from(source);
  const float* const values = format_of(source.type).values;
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < cols; ++c) put(target.at(r, c), values[from.bits(row + r, col + c)]);
  }
}

void unpack_small_floats(const TileView& tile, const Matrix& from) {
  const SmallFloats target(tile);
  for (int row = 0; row < tile.valid_rows; ++row) {
    for (int col = 0; col < tile.valid_cols; ++col) {
      uint8_t bits = 0;
      put_real(&bits, tile.type, get<float>(from.at(row, col)));
      target.set_bits(row, col, bits);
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
  if (type == Type::Float32) return copy(to.matrix(), source, rows, cols);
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

}  // namespace

Packed::Packed(const TileView& tile, uint8_t* data) : is_left(tile.location == TileType::Left) {
  const bool dot = (tile.type == Type::BFloat16 && simd().bfloat16_words) ||
                   (tile.type == Type::Int8 && simd().int8_words);
  word = dot ? tile.type : Type::Float32;
  per_word = 4 / bytes_of(word);
  plane = {data, int64_t{is_left ? 4 * tile.cols : 64 * tile.rows} / per_word};
  bytes = plane.pitch * (is_left ? tile.valid_rows : (tile.valid_cols + 15) / 16);
}

Matrix Packed::matrix() const {
  const int size = bytes_of(word);
  if (is_left) return row_major(plane, size);
  return {plane.data, size, per_word == 1 ? Axis{64} : boxed_axis(size, 64, per_word),
          boxed_axis(4, plane.pitch, 16)};
}

void pack(const Packed& to, const TileView& source, int row, int col, int rows, int cols) {
  if (is_small_float(source.type)) return pack_small_floats(to, source, row, col, rows, cols);
  (to.is_left ? pack_left : pack_right)(to, matrix_of(source).from(row, col), source.type, rows, cols);
}

void unpack(const TileView& tile, const Packed& from) {
  const int rows = tile.valid_rows, cols = tile.valid_cols;
  if (is_small_float(tile.type)) return unpack_small_floats(tile, from.matrix());
  if (tile.type == from.word) return copy(matrix_of(tile), from.matrix(), rows, cols);
  const int size = bytes_of(tile.type);
  const Plane floats = {scratch(Area::Second), 4 * int64_t{cols}};
  const Plane narrow = {scratch(Area::Result), size * int64_t{cols}};
  copy(row_major(floats, 4), from.matrix(), rows, cols);
  convert(narrow, tile.type, floats, Type::Float32, rows, cols);
  copy(matrix_of(tile), row_major(narrow, size), rows, cols);
}

}  // namespace tilestitch::tiles
