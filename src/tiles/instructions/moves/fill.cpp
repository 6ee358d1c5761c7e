// Instructions that fill or pad a tile.
#include "tiles/instructions/moves/fill.h"

#include <algorithm>
#include <cmath>

#include <pto/cpu/layouts.hpp>

#include "tiles/instructions/cube/conv_view.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/storage.h"

namespace tilestitch::tiles {
namespace {

using pto::Layout;
using pto::PadValue;

// Whether TEXPANDS takes lines of a static valid length to be adjacent.
constexpr PerChip<bool> kJoinsFixedLines = {true, false};

// Whether TEXPANDS counts the sixth axis of a ConvTile of three dimensions, and fills no unblocked one.
constexpr PerChip<bool> kFillsByLayout = {false, true};

// Whether TFILLPAD trusts a source with the same pad value to have its last blocks padded.
constexpr PerChip<bool> kTrustsSourcePad = {true, false};

// Whether TFILLPAD is made of vector repeats, one for each row, and runs them even with nothing to pad.
constexpr PerChip<bool> kPadsByRepeats = {true, false};

void fill_blocks(const Instruction& instruction, const TileView& to, int64_t elements, const void* element) {
  const TileView blocks =
      as_one_row(to, static_cast<int>(elements / elements_per_block(to.type) * elements_per_block(to.type)));
  begin(instruction, PIPE_MTE2, {writes(blocks)});
  fill(matrix_of(blocks), element, 1, blocks.cols);
}

bool is_all(const Matrix& matrix, uint64_t element, int rows, int cols) {
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < cols; ++c) {
      if (std::memcmp(matrix.at(r, c), &element, matrix.size) != 0) return false;
    }
  }
  return true;
}

// The rows and columns that hold data before TFILLPAD, and the rows and columns that do after it.
struct Padding {
  int rows, cols, end_row, end_col;
};

Padding padding_of(const Instruction& instruction, const TileView& to, const TileView& from) {
  if (to.location == TileType::Mat) {
    if (to.order != Order::NZ || to.compact != pto::CompactMode::RowAlignedPadding)
      return {to.valid_rows, to.valid_cols, to.rows, to.cols};
    return {to.valid_rows, to.valid_cols, std::min(round_up(to.valid_rows, pto::FRACTAL_NZ_ROW), to.rows),
            round_up(to.valid_cols, elements_per_block(to.type))};
  }
  if (to.valid_rows < from.valid_rows) {
    object(instruction,
           "is given {} valid rows in its source but {} in its destination, which must have no fewer",
           from.valid_rows, to.valid_rows);
  }
  if (to.order != Order::ND && (from.valid_rows < to.rows || from.valid_cols < to.cols))
    object(instruction, "is given Vec tiles that are not row-major, as the chip takes them to be");
  return {from.valid_rows, from.valid_cols, std::max(to.valid_rows, from.valid_rows), to.cols};
}

void check_repeats(const Instruction& instruction, const TileView& to, const TileView& from) {
  // The chip's header pads the last blocks of the rows with two instructions.
  constexpr int kMostRows = 2 * UINT8_MAX;
  const int block = elements_per_block(to.type);
  if (from.valid_rows > kMostRows && from.valid_cols % block != 0 && to.pad != from.pad &&
      bytes_of(to.type) > 1) {
    object(
        instruction,
        "is given {} rows that end inside a 32-byte block, but {} pads that block in at most {}. Pad fewer "
        "rows at a time",
        from.valid_rows, instruction.chip().name, kMostRows);
  }
  const int64_t first_pad =
      this_core().offset(to) + int64_t{round_up(from.valid_cols, block)} * bytes_of(to.type);
  if (first_pad == capacity(TileType::Vec, instruction.site.chip) && !this_core().state.in_auto_mode()) {
    object(Rule::Placement, instruction,
           "names the byte just past the end of the Vec buffer, even with nothing to pad, and {} faults on "
           "that. Put the tile at least 32 bytes lower",
           instruction.chip().name);
  }
}

}  // namespace

uint64_t pad_element(const Instruction& instruction, const TileView& tile) {
  if (pto::isCustomPadValue(tile.pad)) {
    const uint64_t bits = pto::getCustomPadBits(tile.pad);
    return bits << 32 | bits;
  }
  uint64_t element = 0;
  if (tile.pad != PadValue::Max && tile.pad != PadValue::Min) return element;
  const bool high = tile.pad == PadValue::Max;
  if (is_small_float(tile.type) || bytes_of(tile.type) == 8) {
    object(instruction,
           "pads with zeros: the chip has no Min or Max for small floats and 64-bit elements. Use "
           "PadValue::Zero, or for a small float PadValueCustom");
  } else if (is_floating(tile.type)) {
    put_real(&element, tile.type, high ? INFINITY : -INFINITY);
  } else {
    put_integer(&element, tile.type, high ? highest(tile.type) : lowest(tile.type));
  }
  return element;
}

void fill_tile(const Instruction& instruction, const TileView& to, const void* element, bool fixed_length) {
  if (is_empty(to)) return;
  if (to.location == TileType::Mat) {
    if (bytes_of(to.type) == 8)
      object(instruction,
             "leaves a Mat tile of 64-bit elements as it was on the chip. Use narrower elements");
    return fill_blocks(instruction, to, int64_t{to.rows} * to.cols, element);
  }
  if (to.order == Order::DN) return fill_tile(instruction, as_row_major(to), element, fixed_length);

  const ChipId chip = instruction.site.chip;
  const int rows = to.valid_rows;
  int cols = to.valid_cols;
  if (to.order != Order::ND && (rows < to.rows || cols < to.cols)) {
    object(instruction,
           "fills part of a boxed Vec tile, which the chip takes to have no boxes. Fill all of it");
  } else if (fixed_length && kJoinsFixedLines[chip] && rows > 1 && cols < to.cols) {
    object(instruction,
           "is given lines with a static valid length of {} in {}, which {} fills as if they were adjacent. "
           "Make the valid size DYNAMIC",
           cols, to.cols, instruction.chip().name);
  }
  if (kPairsBytes[chip] && bytes_of(to.type) == 1) cols += cols & 1;
  begin(instruction, {writes(to, rows, cols)});
  fill(matrix_of(to), element, rows, cols);
}

void fill_conv_tile(const Instruction& instruction, const ConvView& to, const void* element) {
  const bool by_layout = kFillsByLayout[instruction.site.chip];
  const bool deep = to.layout == Layout::NDC1HWC0 || to.layout == Layout::FRACTAL_Z_3D;
  if (by_layout && !deep && to.layout != Layout::NC1HWC0 && to.layout != Layout::FRACTAL_Z)
    return object(instruction,
                  "leaves a ConvTile in this layout as it was. Use a layout that has its channels in blocks");
  const int axes = by_layout && deep ? 6 : 5;
  check_axes(instruction, to, axes);
  const int64_t elements = extent_of(to, 0, axes);
  if (elements != extent_of(to, 0, to.axes) || elements % elements_per_block(to.tile.type) != 0)
    object(instruction, "fills only the whole 32-byte blocks of the first {} axes of a ConvTile", axes);
  fill_blocks(instruction, to.tile, elements, element);
}

void fill_pad(const Instruction& instruction, const TileView& padded, const TileView& source, bool in_place) {
  if (is_empty(padded)) return;
  const TileView to = in_bytes(padded);
  const TileView from = in_bytes(source);
  const bool mat = to.location == TileType::Mat;
  const bool apart = to.data != from.data || to.rows != from.rows || to.cols != from.cols;
  if (in_place && apart)
    object(instruction,
           "pads in place and copies nothing, but is given two different tiles. Give it the same tile twice");
  const auto [rows, cols, end_row, end_col] = padding_of(instruction, to, from);

  // TLOAD may have padded the last block of each row, and the chip may count on that.
  const bool trusts =
      mat ? to.order == Order::NZ
          : kTrustsSourcePad[instruction.site.chip] && to.order == Order::ND && to.pad == from.pad;
  const int kept = trusts ? round_up(cols, elements_per_block(to.type)) : cols;
  const bool copies = apart && !in_place && !is_empty(from);
  const TileAccess beside = {&to, TileAccess::Write, rows, end_col - kept, 0, kept};
  const TileAccess below = {&to, TileAccess::Write, end_row - rows, end_col, rows, 0};
  begin(instruction, mat ? PIPE_MTE2 : PIPE_V,
        {copies ? reads(from, rows, kept) : TileAccess{}, copies ? writes(to, rows, kept) : TileAccess{},
         beside, below});
  if (!mat && kPadsByRepeats[instruction.site.chip]) check_repeats(instruction, to, from);

  const Matrix target = matrix_of(to);
  if (copies) copy(target, detached(matrix_of(from), rows, kept, to, Area::First), rows, kept);
  const uint64_t element = mat ? 0 : pad_element(instruction, padded);
  for (const TileAccess& part : {beside, below})
    fill(target.from(part.row, part.col), &element, part.rows, part.cols);
  if (!is_all(target.from(0, cols), element, rows, kept - cols)) {
    object(instruction,
           "leaves columns {} to {} unpadded, because the chip takes a TLOAD to have padded them. "
           "For Vec tiles, give the source no pad value",
           cols, kept - 1);
  }
}

}  // namespace tilestitch::tiles
