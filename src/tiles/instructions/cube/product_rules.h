// Whether the chip's product finds its operands where they are.
//
// A move lays an operand out by its shape, or if it is compact by its valid size at the time. The product
// knows nothing of that, and reads by its own M, K and N.
#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// Whether the pitch of a Left or Right tile is a number of rows, and not of columns.
inline bool has_pitch_in_rows(const Instruction& instruction, const TileView& operand) {
  return operand.location == TileType::Left && instruction.chip().isa.left_is_nz;
}

// The tiles have addresses. `bias` may be null.
void check_product_operands(const Instruction& instruction, const TileView& c, const TileView& a,
                            const TileView& b, const TileView* bias);

}  // namespace tilestitch::tiles
