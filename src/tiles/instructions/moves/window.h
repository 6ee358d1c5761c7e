// What the moves between tiles share.
#pragma once

#include <pto/cpu/move.hpp>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

inline Size valid_size(const TileView& tile) {
  return {tile.valid_rows, tile.valid_cols};
}

// A tile as the chip addresses it in one move, from an element on.
struct Window {
  TileView tile;
  int row = 0, col = 0;

  Matrix matrix() const { return matrix_of(tile).from(row, col); }
  TileAccess access(TileAccess::Use use, Size size) const {
    return {&tile, use, size.rows, size.cols, row, col};
  }

  // As much of `size` as the tile has from here on.
  Size clip(Size size) const;
};

// Where a placement reads and where it writes.
Window source_of(const TileView& from, Placement place);
Window target_of(const TileView& to, Placement place);

// The same tile in the core that has its buffer.
TileView in_owner(const TileView& tile, int lane = 0);

// Reports a window of an NZ tile that starts between the columns of a box, which the chip cannot shift.
void check_starts_box(const Instruction& instruction, const Window& window);

// Begins a move of `moved`, and returns how much of that both tiles have. What lies beyond `valid` is
// overwritten, but counts as undefined.
Size begin_move(const Instruction& instruction, pipe_t pipe, const Window& to, const Window& from, Size valid,
                Size moved, TileAccess also = {});

void copy_window(const Instruction& instruction, pipe_t pipe, const Window& to, const Window& from,
                 Size valid, Size moved);

}  // namespace tilestitch::tiles
