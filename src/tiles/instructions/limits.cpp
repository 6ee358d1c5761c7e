#include "tiles/instructions/limits.h"

namespace tilestitch::tiles {

void check_load_into_boxes(const Instruction& instruction, const TileView& to, const GlobalView& from) {
  const int32_t most = instruction.chip().isa.most_boxed_stride;
  if (most == 0 || !makes_boxes(to, from.layout)) return;
  const int axis = from.layout == pto::Layout::ND ? 3 : 4;
  const int64_t stride = from.stride[axis];
  if (from.shape[axis] <= 1 || (stride > 0 && stride <= most)) return;
  fail(instruction,
       "fills a boxed Mat tile with a stride of {} elements, but {} takes 1 to {}. "
       "Store the tensor in narrower panels",
       stride, instruction.chip().name, most);
}

void check_move_to_cube(const Instruction& instruction, const TileView& from, int row, int col) {
  if (row % from.box_rows == 0 && col % from.box_cols == 0) return;
  fail(instruction, "starts at ({}, {}), inside a box of the Mat tile. Start at a multiple of ({}, {})", row,
       col, from.box_rows, from.box_cols);
}

}  // namespace tilestitch::tiles
