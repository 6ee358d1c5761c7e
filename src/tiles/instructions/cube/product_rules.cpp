#include "tiles/instructions/cube/product_rules.h"

#include <pto/cpu/table.hpp>

#include "tiles/instructions/cube/accumulator.h"
#include "tiles/instructions/cube/operand_buffers.h"

namespace tilestitch::tiles {
namespace {

// What a product reads of a Left or Right tile.
struct OperandUse {
  const TileView& tile;
  int rows, cols;
  int box;  // What it rounds the pitch up to.
};

// From the vendor's manual. PTO asks only for 32.
[[gnu::cold]] void report_alignment(const Instruction& instruction, const TileView& tile, int alignment) {
  caution(Rule::Placement, instruction,
          "is given {} at byte {}, where the chip's manual does not allow one. Use a multiple of {}",
          a_tile(tile.location), this_core().offset(tile), alignment);
}

// Every buffer begins at a page.
void check_alignment(const Instruction& instruction, const TileView& tile, int alignment) {
  if (reinterpret_cast<uintptr_t>(tile.data) % alignment != 0) report_alignment(instruction, tile, alignment);
}

bool takes_vector(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  return opcode == Opcode::TGEMV || opcode == Opcode::TGEMV_ACC || opcode == Opcode::TGEMV_BIAS ||
         opcode == Opcode::TGEMV_MX;
}

void check_form(const Instruction& instruction, const OperandLayout& layout) {
  const bool boxed = layout.pitch != 0;
  if (takes_vector(instruction) && boxed) {
    report({Rule::Operand, instruction, layout.site},
           "reads its Left tile as one run of elements, but {} at {} laid it out in boxes. Fill it from a "
           "row-major Mat tile of one row, or use TMATMUL",
           layout.move, position(layout.site));
  } else if (!takes_vector(instruction) && !boxed) {
    report(
        {Rule::Operand, instruction, layout.site},
        "reads its Left tile in boxes, but {} at {} laid it out as one run of elements. Fill it from an NZ "
        "Mat tile, or use TGEMV",
        layout.move, position(layout.site));
  }
}

std::string pitch_remedy(const OperandUse& use, int laid_out, int read) {
  if (use.box < 16 && laid_out == round_up(read, 16)) return "Call SetKAligned(true) on the Left tile";
  return fmt::format("Use Tile{}Compact, with the product's valid size when it is filled",
                     location_name(use.tile.location));
}

void check_operand_pitch(const Instruction& instruction, const OperandUse& use, const OperandLayout* layout) {
  const TileView& tile = use.tile;
  const bool in_rows = has_pitch_in_rows(instruction, tile);
  const bool one_strip = in_rows ? use.cols <= tile.box_cols : use.rows <= tile.box_rows;
  if (one_strip || tile.rows == 1) return;

  int laid_out = in_rows ? tile.rows : tile.cols;
  if (layout != nullptr) {
    laid_out = layout->pitch;
  } else if (tile.compact == pto::CompactMode::Normal) {
    laid_out = round_up(in_rows ? tile.valid_rows : tile.valid_cols, use.box);
  }
  const int read = round_up(in_rows ? use.rows : use.cols, use.box);
  if (laid_out == read || laid_out == 0) return;
  report({Rule::Operand, instruction, layout != nullptr ? layout->site : CallSite{}},
         "reads a {} tile of {} {} as if it had {}, so the result is wrong on {}{}. {}",
         location_name(tile.location), laid_out, in_rows ? "rows" : "columns", read, instruction.chip().name,
         layout != nullptr ? fmt::format(": {} at {} laid it out", layout->move, position(layout->site)) : "",
         pitch_remedy(use, laid_out, read));
}

void check_depth(const Instruction& instruction, const TileView& tile, int depth,
                 const OperandLayout& layout) {
  if (depth <= layout.defined_depth) return;
  const char* const side = location_name(tile.location);
  const char* const lines = tile.location == TileType::Left ? "columns" : "rows";
  // Zeros in the other operand cancel any integer, but not a NaN.
  const Severity severity = tile.type == Type::Int8 ? Severity::Warning : Severity::Error;
  report(
      {Rule::Undefined, instruction, layout.site, severity},
      "sums over K = {}, but {} at {} filled its {} tile from a Mat tile of which only the first {} {} were "
      "written. Pad that with TFILLPAD, or give the Left tile fewer valid columns",
      depth, layout.move, position(layout.site), side, layout.defined_depth, lines);
}

}  // namespace

void check_product_operands(const Instruction& instruction, const TileView& c, const TileView& a,
                            const TileView& b, const TileView* bias) {
  constexpr int kOperandAlignment = 512;
  constexpr int kBiasAlignment = 64;
  check_alignment(instruction, c, kAccBoxBytes);
  check_alignment(instruction, a, kOperandAlignment);
  check_alignment(instruction, b, kOperandAlignment);
  if (bias != nullptr) check_alignment(instruction, *bias, kBiasAlignment);

  const int k = a.valid_cols;
  const OperandLayout* const left = layout_of(a);
  const OperandLayout* const right = layout_of(b);
  // A box of floats is 8 deep, and SetKAligned has the product count them in pairs.
  const int depth_box = a.k_aligned || b.k_aligned ? std::max<int>(a.box_cols, 16) : a.box_cols;
  if (left != nullptr && k > a.box_cols) check_form(instruction, *left);
  if (!takes_vector(instruction))
    check_operand_pitch(instruction, {a, a.valid_rows, k, has_pitch_in_rows(instruction, a) ? 16 : depth_box},
                        left);
  check_operand_pitch(instruction, {b, k, b.valid_cols, 16}, right);
  if (left != nullptr) check_depth(instruction, a, k, *left);
  if (right != nullptr) check_depth(instruction, b, k, *right);
}

}  // namespace tilestitch::tiles
