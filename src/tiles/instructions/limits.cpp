#include "tiles/instructions/limits.h"

#include <cinttypes>

namespace tilestitch::tiles {

void check_load_into_boxes(const Instruction& instruction, const TileView& to, const GlobalView& from) {
  if (instruction.site.a5 || !makes_boxes(to, from.layout)) return;
  const int axis = from.layout == pto::Layout::ND ? 3 : 4;
  const int64_t stride = from.stride[axis];
  if (from.shape[axis] <= 1 || (stride > 0 && stride <= UINT16_MAX)) return;
  fail(instruction,
       text("fills a boxed Mat tile with a stride of %" PRId64 " elements, but a2a3 takes 1 to 65535. "
            "Store the tensor in narrower panels",
            stride));
}

void check_move_to_cube(const Instruction& instruction, const TileView& from, int row, int col) {
  if (row % from.box_rows == 0 && col % from.box_cols == 0) return;
  fail(instruction, text("starts at (%d, %d), inside a box of the Mat tile. Start at a multiple of (%d, %d)",
                         row, col, from.box_rows, from.box_cols));
}

}  // namespace tilestitch::tiles
