#pragma once

#include <pto/cpu/operands.hpp>

namespace tilestitch::tiles {

// The bits of a tile's pad value. Objects if they are not what its name says.
uint64_t pad_element(const Instruction& instruction, const TileView& tile);

}  // namespace tilestitch::tiles
