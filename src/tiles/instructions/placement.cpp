// Where tiles lie, and whether the chip's buffers hold them.
#include "tiles/instructions/placement.h"

#include <pto/cpu/table.hpp>

namespace tilestitch::tiles {
namespace {

[[gnu::cold]] void check_address(const Instruction& instruction, TileType location, uint64_t offset) {
  const int room = capacity(location, instruction.site.chip);
  if (offset >= static_cast<uint64_t>(address_limit(location))) {
    fail(instruction,
         "puts a tile at byte {}, beyond the {} buffer's capacity of {} KiB. Check how its address is "
         "computed",
         offset, location_name(location), room / 1024);
  }
  if (offset >= static_cast<uint64_t>(room) && !this_core().state.in_auto_mode()) {
    object(Rule::Placement, instruction,
           "puts a tile at byte {}, beyond the {} buffer's capacity of {} KiB on {}. Move it, or use smaller "
           "tiles",
           offset, location_name(location), room / 1024, instruction.chip().name);
  }
  if (offset % kBlockBytes != 0) {
    object(Rule::Placement, instruction, "puts {} at byte {}, which is misaligned. Use a multiple of {}",
           a_tile(location), offset, kBlockBytes);
  }
}

}  // namespace

uint8_t* tile_address(const Instruction& instruction, const TileView& tile, uint64_t address) {
  Core& core = this_core();
  core.habits.fetch_meanwhile();
  const uint64_t offset = core.as_offset(address);
  const int64_t room = capacity(tile.location, instruction.site.chip);
  if (offset >= static_cast<uint64_t>(room) || offset % kBlockBytes != 0)
    check_address(instruction, tile.location, offset);
  if (static_cast<int64_t>(offset) + storage_of(tile) > room) core.state.has_overhang = true;
  if (core.check != nullptr) core.check->assign(instruction, tile, static_cast<int64_t>(offset));
  return core.buffer(tile.location) + offset;
}

void check_reach(const Instruction& instruction, TileType location, int64_t begin, int64_t end,
                 CallSite assigned) {
  const int room = capacity(location, instruction.site.chip);
  // In auto mode the device compiler packs tiles more tightly than they lie here.
  if (end <= room || this_core().state.in_auto_mode()) return;
  if (begin >= room && instruction.opcode != Opcode::None) return;  // It was reported where it was assigned.
  report(
      {Rule::Placement, instruction, assigned},
      "uses a tile{} that reaches byte {}, beyond the {} buffer's capacity of {} KiB on {}. Move it, or use "
      "smaller tiles",
      assigned.file == nullptr ? "" : ", assigned at " + position(assigned) + ",", end,
      location_name(location), room / 1024, instruction.chip().name);
}

void check_overhang(const Instruction& instruction, std::initializer_list<TileAccess> accesses) {
  for (const TileAccess& access : accesses) {
    if (access.tile == nullptr || is_empty(*access.tile)) continue;
    const TileView tile = in_bytes(*access.tile);
    const int64_t begin = this_core().holder(tile).offset(tile);
    const uint8_t* const last = matrix_of(tile).at(std::min(tile.valid_rows, tile.rows) - 1,
                                                   std::min(tile.valid_cols, tile.cols) - 1);
    check_reach(instruction, tile.location, begin, begin + (last - tile.data) + bytes_of(tile.type), {});
  }
}

}  // namespace tilestitch::tiles
