// What the instructions on ConvTiles share.
#pragma once

#include <pto/cpu/conv_tile.hpp>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// Fails unless the tile has at least this many axes, and a size that a buffer can hold.
void check_axes(const Instruction& instruction, const ConvView& conv, int axes);

// The product of the extents from axis `first` to just before `end`.
int64_t extent_of(const ConvView& conv, int first, int end);

// Rows of elements from a tile's address. Fails if no buffer is that large.
TileView as_rows(const Instruction& instruction, const ConvView& conv, int64_t rows, int64_t cols);

// An NZ tile over the bytes of `tile`, whose boxes are a block wide.
inline TileView as_boxes(const TileView& tile, int rows, int cols) {
  TileView boxes = {tile.data,     rows,      cols,     rows, round_up(cols, elements_per_block(tile.type)),
                    tile.location, tile.type, Order::NZ};
  boxes.box_rows = pto::FRACTAL_NZ_ROW;
  boxes.box_cols = static_cast<uint8_t>(elements_per_block(tile.type));
  return boxes;
}

}  // namespace tilestitch::tiles
