// Moves from a Mat tile into the buffers that the cube reads.
#include <algorithm>

#include "tiles/instructions/cube/operand_buffers.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/moves/window.h"

namespace tilestitch::tiles {
namespace {

// The product goes as deep as its Left tile is valid, so all the depth that the chip moves may count.
TileView with_whole_depth(TileView operand, const Window& from) {
  const bool compact = operand.compact == pto::CompactMode::Normal;
  const Size all = from.clip({operand.rows, operand.cols});
  if (operand.location == TileType::Left) {
    operand.valid_cols =
        compact ? std::min(round_up(operand.valid_cols, operand.box_cols), all.cols) : all.cols;
  } else {
    operand.valid_rows =
        compact ? std::min(round_up(operand.valid_rows, operand.box_rows), all.rows) : all.rows;
  }
  return operand;
}

}  // namespace

void move_from_mat(const Instruction& instruction, const TileView& to, const TileView& from,
                   Placement place) {
  if (is_empty(to) || (place.kind == Placement::Whole && is_empty(from))) return;
  const Window source = source_of(from, place);
  const TileAccess named = source.access(TileAccess::Read, valid_size(to));
  if (named.row + named.rows > from.rows || named.col + named.cols > from.cols) reject(instruction, named);

  // Whole boxes travel, and what lies outside the source's valid region is never used.
  const Size used = {std::clamp(from.valid_rows - named.row, 0, std::max(named.rows, 0)),
                     std::clamp(from.valid_cols - named.col, 0, std::max(named.cols, 0))};
  begin(instruction, to.location == TileType::Scaling ? PIPE_FIX : PIPE_MTE1,
        {source.access(TileAccess::Read, used), writes(to)});

  if (to.location == TileType::Left || to.location == TileType::Right) {
    if (named.row % from.box_rows != 0 || named.col % from.box_cols != 0) {
      object(instruction, "starts at ({}, {}), inside a box of the Mat tile. Start at a multiple of ({}, {})",
             named.row, named.col, from.box_rows, from.box_cols);
    }
    const bool transposes = (from.order == Order::ZN) != (to.order == Order::ZN);
    if (transposes && bytes_of(to.type) == 1) to.compact = pto::CompactMode::Normal;
    return write_operand(with_whole_depth(to, source), from, named.row, named.col);
  }
  const auto [rows, cols] = source.clip({to.rows, to.cols});
  if (to.type == from.type) return copy(matrix_of(to), source.matrix(), rows, cols);
  const Plane row = {scratch(Area::First), 0};
  copy(row_major(row, bytes_of(from.type)), source.matrix(), 1, cols);
  convert(plane_of(to), to.type, row, from.type, 1, cols);
}

}  // namespace tilestitch::tiles
