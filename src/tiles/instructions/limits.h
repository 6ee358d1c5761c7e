// Operands that give the intended result here, but wrong data on a device. Only a checked run refuses them.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

void check_load_into_boxes(const Instruction& instruction, const TileView& to, const GlobalView& from);
void check_move_to_cube(const Instruction& instruction, const TileView& from, int row, int col);

// Whether a load turns rows into NZ boxes, or columns into ZN boxes.
inline bool makes_boxes(const TileView& to, pto::Layout from) {
  return (from == pto::Layout::ND && to.order == Order::NZ) ||
         (from == pto::Layout::DN && to.order == Order::ZN);
}

}  // namespace tilestitch::tiles
