#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// Reports a tile that begins at `begin` and is used up to `end`, if the chip's buffer ends before that.
// `assigned` is its TASSIGN, if that is known.
void check_reach(const Instruction& instruction, TileType location, int64_t begin, int64_t end,
                 CallSite assigned);

}  // namespace tilestitch::tiles
