// The loads into Mat that are noted and not made. cores/noted_moves.h says why.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// Takes one part of a load into `tile`, as Bursts gives it. False if the caller must make it.
bool note_load(const TileView& tile, const TileView& part, const Matrix& global);

// Points the move at the tensor that a load has noted for (row, col) of a Mat tile. False if there is none.
bool borrow(NotedMove& move, const TileView& mat, int row, int col);

// Makes all of the core's noted loads. Every move then knows all of its tile.
void settle_loads(Core& core);

// The same, unless no note concerns the bytes of this Mat tile.
void settle_loads_under(const TileView& mat);

// Copies all that is borrowed, and notes no further load in this kernel.
void stop_borrowing(Core& core);

// An unchecked kernel may store to an In.
void before_store(const uint8_t* address);

}  // namespace tilestitch::tiles
