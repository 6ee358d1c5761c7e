// Gives tiles their addresses in auto mode.
#include <algorithm>

#include <tilestitch/error.h>
#include <pto/cpu/storage.hpp>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// The device compiler reuses a tile's bytes after its last use, but here that is known only at the end of its
// scope. So tiles may fill all the addresses of a buffer, which are more than the chip has.
uint8_t* allocate_tile(const TileView& tile) {
  const auto inside = enter_runtime();
  Core& core = this_core();
  const TileView whole = in_bytes(tile);
  const int alignment = tile.location == TileType::Vec ? 32 : 512;
  const int64_t bytes = round_up(whole.rows * whole.cols * bytes_of(whole.type), alignment);

  std::vector<TileBlock>& blocks = core.state.blocks;
  uint8_t* const buffer = core.buffer(tile.location);
  uint8_t* gap = buffer;
  auto next = std::ranges::lower_bound(blocks, buffer, {}, &TileBlock::data);
  for (; next != blocks.end() && next->data < gap + bytes; ++next) gap = next->data + next->bytes;
  if (gap + bytes > buffer + address_limit(tile.location)) {
    throw RunError(
        fmt::format("in auto mode, the {} tiles that are in scope at once need more than {} KiB. "
                    "Declare fewer of them, or each in a smaller scope",
                    location_name(tile.location), address_limit(tile.location) / 1024));
  }
  core.state.has_placed_tiles = true;
  blocks.insert(next, {gap, bytes, 1});
  if (core.check != nullptr) core.check->discard(tile.location, gap - buffer, bytes);
  return gap;
}

void count_tile_users(const uint8_t* block, int change) noexcept {
  std::vector<TileBlock>& blocks = this_core().state.blocks;
  const auto found = std::ranges::find(blocks, block, &TileBlock::data);
  if (found == blocks.end()) return;
  found->users += change;
  if (found->users == 0) blocks.erase(found);
}

}  // namespace tilestitch::tiles
