#include "tiles/instructions/window.h"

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

void copy_window(const Instruction& instruction, pipe_t pipe, const Window& to, const Window& from,
                 Size valid, Size moved) {
  begin(instruction, pipe, {from.access(TileAccess::Read, valid), to.access(TileAccess::Write, valid)});
  const auto [rows, cols] = to.clip(from.clip(moved));
  if (rows == 0 || cols == 0) return;
  copy(to.matrix(), detached(from.matrix(), rows, cols, to.tile, Area::First), rows, cols);
}

void differs_on_chip(const Instruction& instruction, const char* difference) {
  object(instruction, "on {} {}", instruction.chip().name, difference);
}

}  // namespace tilestitch::tiles
