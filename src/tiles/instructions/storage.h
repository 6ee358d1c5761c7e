// Tiles as the chip addresses them, which is not always within their shape.
#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// Whether bitwise operations and fills take 8-bit elements two at a time.
constexpr PerChip<bool> kPairsBytes = {true, false};

// How many elements lie between a tile's address and the end of its buffer's address space.
int reach_of(const TileView& tile);

// The address of element `first` of storage, from which on the current instruction uses `count` elements.
// They may lie past the tile's end.
uint8_t* use_storage(const Instruction& instruction, const TileView& tile, TileAccess::Use use, int64_t first,
                     int64_t count);

// The tile for an instruction that takes every tile to be row-major.
TileView taken_as_row_major(const Instruction& instruction, TileView tile);

// False for a type that is only tolerated, and so has none of the chip's quirks.
inline bool chip_takes(const Instruction& instruction, Type type) {
  return (instruction.row().types[instruction.site.chip] & only(type)) != 0;
}

// Whether the chip takes a row of these elements in one step, and so reaches only the first of a long row.
bool takes_one_step(const Instruction& instruction, Type type);

// How many of a row's `cols` elements the instruction reaches. It objects if that is not all.
int columns_reached(const Instruction& instruction, Type type, int cols);

// Of a tile's valid columns. More than the tile has are left for `begin` to refuse.
inline int columns_reached(const Instruction& instruction, const TileView& tile) {
  if (tile.valid_cols > tile.cols) return tile.valid_cols;
  return columns_reached(instruction, tile.type, tile.valid_cols);
}

}  // namespace tilestitch::tiles
