// The form in which Product takes its operands: floats, or words of two or four elements where the CPU has a
// dot product for them.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// The valid region of a Left or Right tile in that form, at `data`.
struct Packed {
  Packed(const TileView& tile, uint8_t* data);

  Matrix matrix() const;

  bool is_left;
  Type word;
  int per_word;
  Plane plane{};
  int64_t bytes;
};

// From (row, col) of the source on.
void pack(const Packed& to, const TileView& source, int row, int col, int rows, int cols);

// Writes the valid region as the chip lays it out. Uses Area::Second and Area::Result.
void unpack(const TileView& tile, const Packed& from);

}  // namespace tilestitch::tiles
