// Instructions that copy elements from one tile to another.
#include <algorithm>

#include <pto/cpu/move.hpp>

#include "tiles/instructions/drain.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"
#include "tiles/instructions/packing.h"

namespace tilestitch::tiles {
namespace {

pipe_t move_pipe(TileType to, TileType from) {
  if (from == TileType::Acc || to == TileType::Scaling) return PIPE_FIX;
  if (from == TileType::Mat) return PIPE_MTE1;
  return to == TileType::Mat ? PIPE_MTE3 : PIPE_V;
}

// This gives the intended result here, but wrong data on a device. Only a checked run refuses it.
void check_move_to_cube(const Instruction& instruction, const TileView& from, int row, int col) {
  if (row % from.box_rows == 0 && col % from.box_cols == 0) return;
  fail(instruction, "starts at ({}, {}), inside a box of the Mat tile. Start at a multiple of ({}, {})", row,
       col, from.box_rows, from.box_cols);
}

// Copies the rectangle that `source` reads to the one that `target` writes.
void move_region(const Instruction& instruction, const TileAccess& target, const TileAccess& source,
                 bool relu) {
  const TileView& to = *target.tile;
  const TileView& from = *source.tile;
  TileAccess used = source;
  if (from.location == TileType::Mat) {
    // Whole boxes travel to the cube, and what lies outside the source's valid region is never used.
    used.rows = std::clamp(from.valid_rows - source.row, 0, source.rows);
    used.cols = std::clamp(from.valid_cols - source.col, 0, source.cols);
    if (source.row + source.rows > from.rows || source.col + source.cols > from.cols)
      reject(instruction, source);
  }
  begin(instruction, move_pipe(to.location, from.location), {used, target});

  if (to.location == TileType::Left || to.location == TileType::Right) {
    if (this_core().monitor != nullptr) check_move_to_cube(instruction, from, source.row, source.col);
    return pack(to, from, source.row, source.col);
  }
  if (from.location == TileType::Mat && to.type != from.type) {
    const Plane row = {scratch(Area::First), 0};
    copy(row_major(row, bytes_of(from.type)), matrix_of(from).from(source.row, source.col), 1, source.cols);
    return convert(plane_of(to), to.type, row, from.type, 1, source.cols);
  }
  TileView needed = from;
  needed.valid_rows = source.row + source.rows;
  needed.valid_cols = source.col + source.cols;
  const Matrix all = from.location == TileType::Acc ? drained(needed, to.type, {relu}) : matrix_of(from);
  copy(matrix_of(to).from(target.row, target.col),
       detached(all.from(source.row, source.col), source.rows, source.cols, to, Area::First), source.rows,
       source.cols);
}

}  // namespace

void move(const Instruction& instruction, const TileView& to, const TileView& from, bool relu) {
  if (is_empty(to) || is_empty(from)) return;
  if (from.location == TileType::Mat) return extract(instruction, to, from, 0, 0);
  const int rows = std::min(to.valid_rows, from.valid_rows);
  const int cols = std::min(to.valid_cols, from.valid_cols);
  move_region(instruction, writes(to, rows, cols), reads(from, rows, cols), relu);

  // What fills the last 32-byte block of a row counts as never written.
  if (!instruction.chip().isa.moves_whole_blocks || from.location != TileType::Vec || to.order != Order::ND ||
      from.order != Order::ND)
    return;
  const int rest = round_up(cols, 32 / bytes_of(to.type)) - cols;
  if (rest == 0) return;
  copy(matrix_of(to).from(0, cols), detached(matrix_of(from).from(0, cols), rows, rest, to, Area::First),
       rows, rest);
}

void extract(const Instruction& instruction, const TileView& to, const TileView& from, int row, int col) {
  if (is_empty(to)) return;
  move_region(instruction, writes(to), {&from, TileAccess::Read, to.valid_rows, to.valid_cols, row, col},
              false);
}

void insert(const Instruction& instruction, const TileView& to, const TileView& from, int row, int col) {
  if (is_empty(from)) return;
  move_region(instruction, {&to, TileAccess::Write, from.valid_rows, from.valid_cols, row, col}, reads(from),
              false);
}

}  // namespace tilestitch::tiles
