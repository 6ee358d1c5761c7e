// What a move to Left or Right keeps of a source that may change before a product reads it.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// The most bytes that a snapshot of the tile's valid region takes.
int snapshot_bytes(const TileView& tile);

// Copies the elements to the move's own room, in the transposition that they have.
void take_snapshot(Core& core, NotedMove& move, const Matrix& from);

// The same from (row, col) of a tile on, whose elements may have 4 bits.
void take_snapshot(Core& core, NotedMove& move, const TileView& from, int row, int col);

// Writes the valid region of the move's tile as the chip lays it out.
void write_tile(const NotedMove& move);

}  // namespace tilestitch::tiles
