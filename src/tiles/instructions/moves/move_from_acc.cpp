// Moves of a result from the Acc buffer, to Mat or to the vector cores.
#include <algorithm>

#include "tiles/instructions/cube/accumulator.h"
#include "tiles/instructions/moves/drain.h"
#include "tiles/instructions/moves/window.h"

namespace tilestitch::tiles {
namespace {

using pto::AccToVecMode;

// Into NZ go whole boxes and, but for TEXTRACT, all the source's rows. TEXTRACT into ND fills whole blocks.
Size moved_size(const TileView& to, const TileView& from, Placement place, Size valid, AccToVecMode lanes) {
  const bool extracts = place.kind == Placement::Extract;
  if (to.order != Order::NZ)
    return {valid.rows, extracts ? round_up(valid.cols, elements_per_block(to.type)) : valid.cols};
  const int box = lanes == AccToVecMode::DualModeSplitN   ? 32
                  : lanes == AccToVecMode::DualModeSplitM ? 16
                                                          : to.box_cols;
  return {extracts ? valid.rows : from.rows, round_up(valid.cols, box)};
}

void drain_window(const Instruction& instruction, const Window& to, const Window& from, Size valid,
                  Size moved, const Drain& drain) {
  const TileView* const scales = drain.scale == Drain::PerColumn ? drain.columns : nullptr;
  const auto [rows, cols] = begin_move(instruction, PIPE_FIX, to, from, valid, moved,
                                       {scales, TileAccess::Read, 1, valid.cols, 0, from.col});
  if (scales != nullptr) check_scales(instruction, *scales);
  TileView needed = from.tile;
  needed.valid_rows = from.row + rows;
  needed.valid_cols = from.col + cols;
  copy(to.matrix(), drained(needed, to.tile.type, drain).from(from.row, from.col), rows, cols);
}

// What does not fit below the window wraps round to the top of the next strip of boxes.
void check_room(const Instruction& instruction, const Window& to, Size moved) {
  if (to.tile.order != Order::NZ || to.row + moved.rows <= to.tile.rows) return;
  object(instruction,
         "writes all {} rows of the Acc tile, valid or not, from row {} of a tile that has {}, so the chip "
         "would overwrite what follows. Use an Acc tile of fewer rows",
         moved.rows, to.row, to.tile.rows);
}

}  // namespace

void move_from_acc(const Instruction& instruction, const TileView& to, const TileView& from, Placement place,
                   const Outlet& outlet) {
  const bool splits = outlet.lanes >= AccToVecMode::DualModeSplitM;
  Size valid = valid_size(place.kind == Placement::Extract && !splits ? to : from);
  if (valid.rows == 0 || valid.cols == 0 || (place.kind == Placement::Whole && is_empty(to))) return;
  if (outlet.handshake) hand_over(PIPE_M, PIPE_FIX);

  Window source = source_of(with_box_rows(from, outlet.packed), place);
  check_pitch(instruction, source.tile, source.col + valid.cols);
  check_starts_box(instruction, source);
  check_starts_box(instruction, target_of(to, place));
  Size moved = moved_size(to, source.tile, place, valid, outlet.lanes);
  if (!splits) {
    const Window target =
        target_of(in_owner(to, outlet.lanes == AccToVecMode::SingleModeVec1 ? 1 : 0), place);
    if (place.kind == Placement::Whole) valid = target.clip(valid);
    if (place.kind == Placement::Insert) check_room(instruction, target, moved);
    drain_window(instruction, target, source, valid, moved, outlet.drain);
  } else {
    // Each vector core gets one half, at the same address.
    const bool by_rows = outlet.lanes == AccToVecMode::DualModeSplitM;
    int& half = by_rows ? moved.rows : moved.cols;
    half = (half + 1) / 2;
    for (int lane = 0; lane < 2; ++lane) {
      const Window target = target_of(in_owner(to, lane), place);
      Size part = valid;
      int& length = by_rows ? part.rows : part.cols;
      length = std::clamp(length - lane * half, 0, half);
      drain_window(instruction, target, source, target.clip(source.clip(part)), moved, outlet.drain);
      (by_rows ? source.row : source.col) += half;
    }
  }
  if (outlet.handshake) hand_over(PIPE_FIX, PIPE_M);
}

}  // namespace tilestitch::tiles
