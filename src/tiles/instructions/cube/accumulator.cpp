#include "tiles/instructions/cube/accumulator.h"

#include <algorithm>

#include <pto/cpu/fixpipe.hpp>

namespace tilestitch::tiles {

TileView with_box_rows(const TileView& tile, bool packed) {
  TileView laid_out = tile;
  laid_out.compact = pto::CompactMode::Null;
  laid_out.rows = stored_rows(tile, packed);
  return laid_out;
}

void note_boxes(std::vector<AccBox>& boxes, int first, int count, const AccBox& note) {
  const size_t end = static_cast<size_t>(first) + count;
  if (boxes.size() < end) {
    const auto inside = enter_runtime();
    boxes.resize(end);
  }
  std::fill_n(boxes.begin() + first, count, note);
}

void note_pitch(const Instruction& product, const TileView& tile, int cols) {
  note_boxes(this_core().state.products, first_box(tile), boxes_in(tile.rows) * boxes_in(cols),
             {product.name, product.site, tile.rows});
}

void check_pitch(const Instruction& instruction, const TileView& tile, int cols) {
  if (cols <= 16 || tile.data == nullptr) return;
  const std::vector<AccBox>& products = this_core().state.products;
  const int rows = stored_rows(tile, tile.compact == pto::CompactMode::Normal);
  const int first = first_box(tile);
  // A later product may have written only some of the strips.
  for (int strip = 0; strip < boxes_in(std::min(cols, tile.cols)); ++strip) {
    const AccBox box = box_at(products, first + strip * boxes_in(rows));
    if (box.product == nullptr || box.rows == rows) continue;
    return report(
        {Rule::Operand, instruction, box.site},
        "takes an Acc tile to have {} rows, but {} at {} laid it out with {}, so all but the first 16 "
        "columns of that product are wrong. Use TileAccCompact with the product's valid rows, or a "
        "tile of {} rows",
        rows, box.product, position(box.site), box.rows, box.rows);
  }
}

void check_scales(const Instruction& instruction, const TileView& scales) {
  constexpr int kAddressUnit = 128;
  const int64_t address = this_core().offset(scales);
  if (address % kAddressUnit == 0) return;
  object(instruction,
         "is given scales at byte {}, but the chip takes them from byte {}. Put the Scaling tile at a "
         "multiple of {}",
         address, address - address % kAddressUnit, kAddressUnit);
}

void set_quant_scalar(uint64_t word) {
  this_core().quant_scalar = word;
}

void set_quant_columns(const Instruction& instruction, const TileView& columns) {
  if (columns.data == nullptr) reject(instruction, reads(columns));
  check_scales(instruction, columns);
  this_core().quant_columns = static_cast<int32_t>(this_core().offset(columns));
}

Drain chosen_drain(Drain::Scale scale, bool relu, TileView& columns) {
  constexpr int kMostColumns = 4096;
  Core& core = this_core();
  uint8_t* const data = core.buffer(TileType::Scaling) + core.quant_columns;
  columns = {data, 1, kMostColumns, 1, kMostColumns, TileType::Scaling, Type::UInt64, Order::ND};
  return {relu, scale, core.quant_scalar, &columns};
}

}  // namespace tilestitch::tiles
