#include "tiles/instructions/storage.h"

#include <algorithm>

#include <pto/cpu/table.hpp>

namespace tilestitch::tiles {

int reach_of(const TileView& tile) {
  return static_cast<int>((2 * int64_t{address_limit(tile.location)} - this_core().offset(tile)) /
                          bytes_of(tile.type));
}

uint8_t* use_storage(const Instruction& instruction, const TileView& tile, TileAccess::Use use, int64_t first,
                     int64_t count) {
  const int reach = reach_of(tile);
  if (first + count > reach) {
    fail(instruction,
         "reaches element {} of a tile, which is outside the {} buffer. Check the sizes and indices",
         first + count - 1, location_name(tile.location));
  }
  if (Checker* const check = this_core().check) {
    const TileView flat = as_one_row(tile, reach);
    check->access_tile({&flat, use, 1, static_cast<int>(count), 0, static_cast<int>(first)});
  }
  return tile.data + first * bytes_of(tile.type);
}

TileView taken_as_row_major(const Instruction& instruction, TileView tile) {
  if (tile.order == Order::DN && tile.cols > 1) {
    object(instruction, "addresses a column-major tile as if it were row-major. Use a row-major tile");
  }
  tile.order = Order::ND;
  return tile;
}

// 64-bit elements are computed in a pair of registers. Only these instructions go on to a second pair.
bool takes_one_step(const Instruction& instruction, Type type) {
  using enum Opcode;
  constexpr Opcode kLooping[] = {TADD, TSUB, TMUL, TMAX, TMIN, TSHL, TSHR};
  return bytes_of(type) == 8 && chip_takes(instruction, type) &&
         std::ranges::count(kLooping, instruction.opcode) == 0;
}

int columns_reached(const Instruction& instruction, Type type, int cols) {
  constexpr int kInPair = 64;
  if (cols <= kInPair || !takes_one_step(instruction, type)) return cols;
  object(instruction, "computes only the first {} of {} columns of 64-bit integers on {}. Split the tile",
         kInPair, cols, instruction.chip().name);
  return kInPair;
}

}  // namespace tilestitch::tiles
