// What the raw intrinsics share: they name memory by address, and not by tile.
#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// Rows of bytes, `pitch` apart, as a tile in a buffer of `owner`. The address is one that the running core
// has. Fails unless it is a multiple of `alignment` and all the rows lie in the buffer.
TileView raw_tile(const Instruction& instruction, Core& owner, TileType location, uint64_t address,
                  int64_t rows, int64_t bytes, int64_t pitch, int alignment = kBlockBytes);

// One such row in the running core's Vec buffer.
inline TileView raw_vector(const Instruction& instruction, uint64_t address, int64_t bytes,
                           int alignment = kBlockBytes) {
  return raw_tile(instruction, this_core(), TileType::Vec, address, 1, bytes, bytes, alignment);
}

}  // namespace tilestitch::tiles
