#include "tiles/instructions/cube/accumulator.h"

#include <algorithm>

#include <pto/cpu/fixpipe.hpp>

namespace tilestitch::tiles {
namespace {

constexpr int kBoxBytes = 1024;

uint16_t* pitch_at(const TileView& tile) {
  Core& core = this_core();
  return core.product_rows + core.offset(tile) / kBoxBytes;
}

}  // namespace

TileView with_box_rows(const TileView& tile, bool packed) {
  TileView laid_out = tile;
  laid_out.compact = pto::CompactMode::Null;
  laid_out.rows = stored_rows(tile, packed);
  return laid_out;
}

void note_pitch(const TileView& tile, int cols) {
  std::fill_n(pitch_at(tile), (tile.rows + 15) / 16 * ((cols + 15) / 16), tile.rows);
}

void check_pitch(const Instruction& instruction, const TileView& tile, int cols) {
  if (cols <= 16 || tile.data == nullptr) return;
  const int written = *pitch_at(tile);
  const int rows = stored_rows(tile, tile.compact == pto::CompactMode::Normal);
  if (written == 0 || written == rows) return;
  object(instruction,
         "takes an Acc tile to have {} rows, but the product laid it out with {}, so all but its first 16 "
         "columns are wrong. Use TileAccCompact with the product's valid rows, or a tile of {} rows",
         rows, written, written);
}

void set_quant_scalar(uint64_t word) {
  this_core().quant_scalar = word;
}

void set_quant_columns(const Instruction& instruction, const TileView& columns) {
  if (columns.data == nullptr) reject(instruction, reads(columns));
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
