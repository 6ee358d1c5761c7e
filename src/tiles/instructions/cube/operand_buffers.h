// The Left and Right buffers.
//
// Nearly always a product reads just what one move wrote. So a move only notes where its elements are. The
// buffer's own bytes are written from the notes, in order, if a product reads through a tile of another
// shape.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// Fills the valid region of a Left or Right tile, from (row, col) of the source on.
void write_operand(const TileView& to, const TileView& source, int row, int col,
                   const OperandLayout& layout = {});

// Of the last move to this tile's address. Null if that was to a tile of another type or shape.
const OperandLayout* layout_of(const TileView& tile);

// A move that knows the first rows and columns of such a tile. It lasts until the next use of its buffer.
const NotedMove& read_operand(TileView tile, int rows, int cols);

}  // namespace tilestitch::tiles
