#include "tiles/instructions/cube/conv_view.h"

namespace tilestitch::tiles {

void check_axes(const Instruction& instruction, const ConvView& conv, int axes) {
  if (conv.axes < axes)
    fail(instruction, "is given a ConvTile of {} axes, but needs {} in this layout", conv.axes, axes);
  int64_t elements = 1;
  for (int axis = 0; axis < conv.axes; ++axis) {
    if (conv.shape[axis] <= 0)
      fail(instruction, "is given a ConvTile with an extent of {}. Make each at least 1", conv.shape[axis]);
    elements = as_rows(instruction, conv, elements, conv.shape[axis]).cols * elements;
  }
}

int64_t extent_of(const ConvView& conv, int first, int end) {
  int64_t extent = 1;
  for (int axis = first; axis < end; ++axis) extent *= conv.shape[axis];
  return extent;
}

TileView as_rows(const Instruction& instruction, const ConvView& conv, int64_t rows, int64_t cols) {
  const int64_t most = address_limit(conv.tile.location) / bytes_of(conv.tile.type);
  if (rows > most || cols > most || rows * cols > most) {
    fail(instruction,
         "uses {} x {} elements of a ConvTile, which is more than the {} buffer holds. Check its extents",
         rows, cols, location_name(conv.tile.location));
  }
  TileView view = as_one_row(conv.tile, static_cast<int>(cols));
  view.rows = view.valid_rows = static_cast<int>(rows);
  return view;
}

}  // namespace tilestitch::tiles
