#pragma once

#include <pto/cpu/operands.hpp>

namespace tilestitch::tiles {

// Gives a Left or Right tile the form that the product wants, from (row, col) of the source on.
void pack(const TileView& to, const TileView& source, int row, int col);

}  // namespace tilestitch::tiles
