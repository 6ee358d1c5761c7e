// Tiles as the chip addresses them, which is not always within their shape.
#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// How many elements lie between a tile's address and the end of its buffer's address space.
int reach_of(const TileView& tile);

// The address of element `first` of storage, from which on the current instruction uses `count` elements.
// They may lie past the tile's end.
uint8_t* use_storage(const Instruction& instruction, const TileView& tile, TileAccess::Use use, int64_t first,
                     int64_t count);

// The tile for an instruction that takes every tile to be row-major.
TileView taken_as_row_major(const Instruction& instruction, TileView tile);

// Whether the chip has a routine of its own for these elements, which takes each row in one step.
bool takes_one_step(const Instruction& instruction, Type type);

// How many of a row's `cols` elements such an instruction reaches.
int columns_reached(const Instruction& instruction, Type type, int cols);

}  // namespace tilestitch::tiles
