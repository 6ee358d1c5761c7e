// A tile by its bytes, for code that must also take elements of 4 bits.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// Two 4-bit values share a byte, the first in its low bits. Any other element stands for itself.
class PackedTile {
 public:
  explicit PackedTile(const TileView& tile) : PackedTile(tile, in_bytes(tile)) {}

  // What holds the elements from (row, col) on, and its size for `size` of them.
  Matrix from(int row, int col) const { return bytes_.from(row >> row_shift_, col >> col_shift_); }
  Size size_for(Size size) const {
    return {(size.rows + row_shift_) >> row_shift_, (size.cols + col_shift_) >> col_shift_};
  }

  uint8_t* at(int row, int col) const { return bytes_.at(row >> row_shift_, col >> col_shift_); }
  int first_bit(int row, int col) const { return 4 * ((row & row_shift_) | (col & col_shift_)); }

  // These two are only for 4-bit values.
  uint8_t nibble(int row, int col) const { return *at(row, col) >> first_bit(row, col) & kNibble; }
  void set_nibble(int row, int col, int bits) const {
    uint8_t* const byte = at(row, col);
    *byte = (*byte & ~(kNibble << first_bit(row, col))) | bits << first_bit(row, col);
  }

 private:
  static constexpr int kNibble = 0xf;

  PackedTile(const TileView& tile, const TileView& bytes)
      : bytes_(matrix_of(bytes)),
        row_shift_(bytes.rows != tile.rows ? 1 : 0),
        col_shift_(bytes.cols != tile.cols ? 1 : 0) {}

  Matrix bytes_;
  int row_shift_, col_shift_;  // 1 for the axis along which two values share a byte.
};

}  // namespace tilestitch::tiles
