#include "tiles/instructions/storage.h"

namespace tilestitch::tiles {
namespace {

constexpr PerChip<TypeSet> kTakenInOneStep = {0, kAny64};
constexpr int kOneStep = 64;

}  // namespace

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

bool takes_one_step(const Instruction& instruction, Type type) {
  return (only(type) & kTakenInOneStep[instruction.site.chip]) != 0;
}

int columns_reached(const Instruction& instruction, Type type, int cols) {
  if (cols <= kOneStep || !takes_one_step(instruction, type)) return cols;
  object(instruction, "reaches only {} of the {} 64-bit elements in a row on {}. Use narrower tiles",
         kOneStep, cols, instruction.chip().name);
  return kOneStep;
}

}  // namespace tilestitch::tiles
