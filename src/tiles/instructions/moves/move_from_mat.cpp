// Moves from a Mat tile into the buffers that the cube reads.
#include <algorithm>
#include <optional>

#include "tiles/instructions/cube/noted_loads.h"
#include "tiles/instructions/cube/operand_buffers.h"
#include "tiles/instructions/cube/product_rules.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/moves/window.h"

namespace tilestitch::tiles {
namespace {

// Whether a move that transposes starts only at a square of boxes.
constexpr PerChip<bool> kTransposesSquares = {true, false};

// Whether a TEXTRACT that transposes bytes into Left goes by the valid size, as every other such move does.
constexpr PerChip<bool> kPacksExtractedBytes = {false, true};

bool is_vector(const TileView& mat) {
  return mat.rows == 1 && mat.order == Order::ND;
}

bool transposes(const TileView& to, const TileView& from) {
  return !is_vector(from) && (from.order == Order::ZN) != (to.order == Order::ZN);
}

// What the row and the column at which a move starts are multiples of.
Size start_unit(const Instruction& instruction, const TileView& to, const TileView& from) {
  if (is_vector(from)) return {1, pto::CUBE_BLOCK_SIZE * 8 / bits_of(from.type)};
  if (!transposes(to, from) || !kTransposesSquares[instruction.site.chip])
    return {from.box_rows, from.box_cols};
  const int side = std::max(from.box_rows, from.box_cols);
  return {side, side};
}

void check_source(const Instruction& instruction, const TileView& to, const Window& source) {
  const TileView& from = source.tile;
  if (from.order != Order::NZ && from.order != Order::ZN &&
      !(is_vector(from) && to.location == TileType::Left)) {
    return object(
        instruction,
        "is given a Mat tile that is neither NZ nor ZN, but the chip takes it to be one of them. Load it as "
        "NZ, or for TGEMV's Left tile as one row");
  }
  if (source.row == 0 && source.col == 0) return;
  const Size unit = start_unit(instruction, to, from);
  if (source.row % unit.rows != 0 || source.col % unit.cols != 0) {
    object(instruction, "starts at ({}, {}), inside a box of the Mat tile. Start at a multiple of ({}, {})",
           source.row, source.col, unit.rows, unit.cols);
  }
}

int pitch_of(const Instruction& instruction, const TileView& to, const TileView& from) {
  if (is_vector(from)) return 0;
  const bool in_rows = has_pitch_in_rows(instruction, to);
  if (to.compact != pto::CompactMode::Normal) return in_rows ? to.rows : to.cols;
  if (in_rows) return round_up(to.valid_rows, 16);
  const bool pairs_floats = to.k_aligned || transposes(to, from);
  return round_up(to.valid_cols, pairs_floats ? std::max<int>(to.box_cols, 16) : to.box_cols);
}

// How deep the source has been written, if a move of `moved` goes deeper. It is known to be for `used`.
std::optional<int> defined_depth(Checker& check, const TileView& moved, const Window& source, Size used) {
  const bool left = moved.location == TileType::Left;
  const auto is_written = [&](int depth) {
    return check.is_written(
        source.access(TileAccess::Read, left ? Size{used.rows, depth} : Size{depth, used.cols}));
  };
  int defined = left ? used.cols : used.rows;
  int too_deep = left ? moved.valid_cols : moved.valid_rows;
  if (too_deep <= defined || is_written(too_deep)) return {};
  while (too_deep - defined > 1) {
    const int middle = (defined + too_deep) / 2;
    (is_written(middle) ? defined : too_deep) = middle;
  }
  return defined;
}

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

void move_operand(const Instruction& instruction, const TileView& to, const Window& source, Size used,
                  bool extracts) {
  const TileView& from = source.tile;
  check_source(instruction, to, source);
  const bool keeps_shape =
      extracts && to.location == TileType::Left && !kPacksExtractedBytes[instruction.site.chip];
  if (transposes(to, from) && bytes_of(to.type) == 1 && !keeps_shape) to.compact = pto::CompactMode::Normal;

  const TileView moved = with_whole_depth(to, source);
  OperandLayout layout = {instruction.name, instruction.site, pitch_of(instruction, to, from)};
  if (Checker* const check = this_core().check)
    layout.defined_depth = defined_depth(*check, moved, source, used).value_or(layout.defined_depth);
  write_operand(moved, from, source.row, source.col, layout);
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
  begin<MatUse::Notes>(instruction, to.location == TileType::Scaling ? PIPE_FIX : PIPE_MTE1,
                       {source.access(TileAccess::Read, used), writes(to)});

  const bool extracts = place.kind == Placement::Extract;
  if (to.location == TileType::Left || to.location == TileType::Right)
    return move_operand(instruction, to, source, used, extracts);
  if (extracts && (to.location == TileType::Bias || to.location == TileType::Scaling))
    object(instruction, "leaves {} as it was on the chip. Use TMOV, from a Mat tile of its shape",
           a_tile(to.location));
  settle_loads_under(from);
  const auto [rows, cols] = source.clip({to.rows, to.cols});
  if (to.type == from.type) return copy(matrix_of(to), source.matrix(), rows, cols);
  const Plane row = {scratch(Area::First), 0};
  copy(row_major(row, bytes_of(from.type)), source.matrix(), 1, cols);
  convert(plane_of(to), to.type, row, from.type, 1, cols);
}

}  // namespace tilestitch::tiles
