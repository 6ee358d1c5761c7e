#include "tiles/instructions/limits.h"

#include <cinttypes>

namespace tilestitch::tiles {

void check_load_into_boxes(const Instruction& instruction, const TileView& to, const GlobalView& from) {
  const int32_t most = instruction.chip().isa.most_boxed_stride;
  if (most == 0 || !makes_boxes(to, from.layout)) return;
  const int axis = from.layout == pto::Layout::ND ? 3 : 4;
  const int64_t stride = from.stride[axis];
  if (from.shape[axis] <= 1 || (stride > 0 && stride <= most)) return;
  fail(instruction,
       text("fills a boxed Mat tile with a stride of %" PRId64 " elements, but %s takes 1 to %d. "
            "Store the tensor in narrower panels",
            stride, instruction.chip().name, most));
}

void check_move_to_cube(const Instruction& instruction, const TileView& from, int row, int col) {
  if (row % from.box_rows == 0 && col % from.box_cols == 0) return;
  fail(instruction, text("starts at (%d, %d), inside a box of the Mat tile. Start at a multiple of (%d, %d)",
                         row, col, from.box_rows, from.box_cols));
}

}  // namespace tilestitch::tiles
