#include "tiles/instructions/moves/window.h"

#include <algorithm>

namespace tilestitch::tiles {

Size Window::clip(Size size) const {
  return {std::min(size.rows, tile.rows - row), std::min(size.cols, tile.cols - col)};
}

Window source_of(const TileView& from, Placement place) {
  return place.kind == Placement::Extract ? Window{from, place.row, place.col} : Window{from};
}

Window target_of(const TileView& to, Placement place) {
  return place.kind >= Placement::Insert ? Window{to, place.row, place.col} : Window{to};
}

TileView in_owner(const TileView& tile, int lane) {
  TileView moved = tile;
  Core& core = this_core();
  if (tile.data != nullptr) moved.data = core.buffer_of(tile.location, lane) + core.offset(tile);
  return moved;
}

void check_starts_box(const Instruction& instruction, const Window& window) {
  const TileView& tile = window.tile;
  if (tile.order != Order::NZ || window.col % tile.box_cols == 0) return;
  object(
      instruction,
      "starts at column {}, inside a box of the {} tile, so the chip would run on into the box's next row. "
      "Start at a multiple of {}",
      window.col, location_name(tile.location), tile.box_cols);
}

Size begin_move(const Instruction& instruction, pipe_t pipe, const Window& to, const Window& from, Size valid,
                Size moved, TileAccess also) {
  const Size all = to.clip(from.clip(moved));
  const bool spills =
      all.rows >= valid.rows && all.cols >= valid.cols && all.rows + all.cols > valid.rows + valid.cols;
  begin(instruction, pipe,
        {from.access(TileAccess::Read, valid), also,
         spills ? to.access(TileAccess::Destroy, all) : TileAccess{}, to.access(TileAccess::Write, valid)});
  return all;
}

void copy_window(const Instruction& instruction, pipe_t pipe, const Window& to, const Window& from,
                 Size valid, Size moved) {
  const auto [rows, cols] = begin_move(instruction, pipe, to, from, valid, moved);
  if (rows == 0 || cols == 0) return;
  copy(to.matrix(), detached(from.matrix(), rows, cols, to.tile, Area::First), rows, cols);
}

}  // namespace tilestitch::tiles
