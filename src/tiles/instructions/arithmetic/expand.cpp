// Instructions that repeat a row or a column.
#include <algorithm>

#include <pto/cpu/expand.hpp>

#include "tiles/instructions/arithmetic/domain.h"

namespace tilestitch::tiles {
namespace {

// Whether the chip widens a column to a block for each row in a work tile. Given one, it takes any operand
// for a column; given none, it expands the narrower of two sources that have the destination's valid size.
constexpr PerChip<bool> kWidensColumns = {true, false};

// The chip takes a row-major tile for a run of blocks, or for a column, whatever its shape.
TileView as_expanded(const Instruction& instruction, const TileView& tile) {
  if (tile.order == Order::DN) return tile;
  const bool is_column = instruction.tmp != nullptr && kWidensColumns[instruction.site.chip];
  const int cols = is_column ? 1 : elements_per_block(tile.type);
  const int rows = tile.rows * tile.cols / cols;
  return {tile.data, rows, cols, rows, cols, tile.location, tile.type, is_column ? Order::DN : Order::ND};
}

// Whether `read` gives each element of `to` the value that the valid region of `tile` stands for.
bool reads_as_meant(const TileView& read, const TileView& tile, const TileView& to) {
  if (tile.order == Order::DN || (read.cols == tile.cols && read.cols == tile.valid_cols)) return true;
  if (tile.data == nullptr || tile.rows < to.valid_rows) return true;  // It has no other meaning.
  const int size = bytes_of(tile.type), block = elements_per_block(tile.type);
  const Matrix found = matrix_of(read), meant = matrix_of(tile);
  for (int row = 0; row < to.valid_rows; ++row) {
    for (int col = 0; col < std::min(block, to.valid_cols); ++col) {
      if (std::memcmp(found.at(row, col % read.cols), meant.at(row, tile.valid_cols == block ? col : 0),
                      size) != 0)
        return false;
    }
  }
  return true;
}

void object_to_sizes(const Instruction& instruction, const TileView& to, const TileView& a) {
  object(instruction,
         "expands its first source on the chip, since that has {} x {} valid elements and the destination {} "
         "x {}. Make them equal",
         a.valid_rows, a.valid_cols, to.valid_rows, to.valid_cols);
}

bool first_expands(const Instruction& instruction, const TileView& to, const TileView& a, const TileView& b) {
  if (a.order == Order::DN || b.order == Order::DN) return a.order == Order::DN;
  if (!same_valid_size(b, to)) return a.valid_cols < to.valid_cols;
  if (!same_valid_size(a, to)) return true;
  return kWidensColumns[instruction.site.chip] && instruction.tmp == nullptr && a.cols < b.cols;
}

}  // namespace

void expand(const Instruction& instruction, const TileView& to, Term from) {
  if (is_empty(to)) return;
  const ChipId chip = instruction.site.chip;
  const int rows = to.valid_rows, cols = columns_reached(instruction, to);
  const TileView& tile = tile_of(from);
  const Matrix target = matrix_of(to);
  if (from.kind == Term::PerColumn) {
    begin(instruction, {reads(tile, 1, cols), writes(to, rows, cols)});
    const int copied = kCopiesBlocks[chip] ? round_up(cols, elements_per_block(to.type)) : cols;
    Matrix source = detached(matrix_of(tile), 1, copied, to, Area::First);
    source.row = {0};
    return copy(target, source, rows, copied);
  }
  begin(instruction, {reads(tile, rows, 1), writes(to, rows, cols)});
  const Matrix source = detached(matrix_of(tile), rows, 1, to, Area::First);
  const int filled = target.size == 1 && kPairsBytes[chip] ? round_up(cols, 2) : cols;
  for (int row = 0; row < rows; ++row) fill(target.from(row, 0), source.at(row, 0), 1, filled);
}

void expand_rows(const Instruction& instruction, const TileView& to, Op op, const TileView& a,
                 const TileView& b) {
  if (is_empty(to)) return;
  const bool swapped = first_expands(instruction, to, a, b);
  if (!swapped && !same_valid_size(a, to)) object_to_sizes(instruction, to, a);
  const TileView expanded = as_expanded(instruction, swapped ? a : b);
  if (!reads_as_meant(expanded, swapped ? a : b, to)) {
    object(instruction,
           "reads the row-major tile that it expands as {} on {}. Use a column-major tile with one column",
           expanded.cols == 1 ? "one dense column" : "32 bytes for each row", instruction.chip().name);
  }
  const Term per_row = {Term::PerRow, &expanded};
  const Term first = swapped ? per_row : whole(a), second = swapped ? whole(b) : per_row;

  // Without tmp, a chip that widens a column takes the top of the buffer.
  uint8_t* const spare = this_core().buffer(TileType::Vec) + pto::TMP_UB_OFFSET;
  const TileView top = {spare, 256, 32, 256, 32, TileType::Vec, Type::UInt8, Order::ND};
  Instruction widening = instruction;
  if (widening.tmp == nullptr) widening.tmp = &top;
  if (expanded.order != Order::DN) widening.tmp = nullptr;
  const Domain domain(instruction, to);
  begin(widening, {domain.access_of(first), domain.access_of(second), domain.written()});
  domain.compute(instruction, op, first, second);
}

void expand_columns(const Instruction& instruction, const TileView& to, Op op, const TileView& a,
                    const TileView& b) {
  if (is_empty(to)) return;
  const bool swapped = !same_valid_size(a, to) && b.rows >= to.valid_rows;
  if (!same_valid_size(a, to) && !same_valid_size(b, to) && a.valid_rows > 1 && to.valid_rows > 1)
    object_to_sizes(instruction, to, a);
  const Term first = {swapped ? Term::PerColumn : Term::Whole, &a};
  const Term second = {swapped ? Term::Whole : Term::PerColumn, &b};
  const Domain domain(instruction, to);
  begin(instruction, {domain.access_of(first), domain.access_of(second), domain.written()});
  domain.compute(instruction, op, first, second);
}

}  // namespace tilestitch::tiles
