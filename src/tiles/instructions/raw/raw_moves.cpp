// The intrinsics that move bytes between memories, in bursts.
#include <pto/cpu/built_in/moves.hpp>

#include "tiles/instructions/cube/noted_loads.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/raw/raw.h"

namespace tilestitch::tiles {
namespace {

Core& owner_of(const Instruction& instruction, const MoveEnd& bursts) {
  Core& core = this_core();
  if (bursts.lane > 1) fail(instruction, "is given vector core {}, but there are only 0 and 1", bursts.lane);
  return core.owner(bursts.location, bursts.lane == MoveEnd::kOwnLane ? core.lane : bursts.lane);
}

// Tells the checker of the access, within an instruction that has begun.
Plane reach(const Instruction& instruction, const MoveEnd& bursts, int64_t count, int64_t bytes,
            bool is_write) {
  Core& core = this_core();
  if (bursts.is_global) {
    auto* const first = reinterpret_cast<uint8_t*>(bursts.first.value);  // NOLINT(*-int-to-ptr)
    const Plane plane = {first, bursts.pitch};
    if (core.monitor != nullptr) {
      core.monitor->access_global(row_major(plane, 1), static_cast<int>(count), static_cast<int>(bytes),
                                  is_write ? GlobalUse::Store : GlobalUse::Load);
    }
    return plane;
  }
  Core& owner = owner_of(instruction, bursts);
  const TileView tile =
      raw_tile(instruction, owner, bursts.location, bursts.first.value, count, bytes, bursts.pitch);
  if (core.monitor != nullptr) core.monitor->access_tile(is_write ? writes(tile) : reads(tile));
  return {tile.data, bursts.pitch};
}

bool begin_bursts(const Instruction& instruction, pipe_t pipe, int64_t count, int64_t bytes) {
  constexpr int64_t kMost = 1 << 21;
  if (count < 0 || bytes < 0 || count > kMost || bytes > kMost) {
    fail(instruction, "is given {} bursts of {} bytes, which no buffer holds. Check their number and length",
         count, bytes);
  }
  begin(instruction, pipe, {});
  return count != 0 && bytes != 0;
}

}  // namespace

TileView raw_tile(const Instruction& instruction, Core& owner, TileType location, uint64_t address,
                  int64_t rows, int64_t bytes, int64_t pitch, int alignment) {
  const uint64_t offset = this_core().as_offset(address);
  const int64_t limit = address_limit(location);
  if (rows == 1) pitch = bytes;
  if (offset >= static_cast<uint64_t>(limit) || pitch < 0 || pitch > limit ||
      static_cast<int64_t>(offset) + (rows - 1) * pitch + bytes > limit) {
    fail(instruction,
         "reaches outside the {} buffer, with {} x {} bytes at a pitch of {} from address 0x{:x}. Check the "
         "address and the sizes",
         location_name(location), rows, bytes, pitch, offset);
  }
  if (offset % alignment != 0) {
    fail(instruction, "is given byte {} of the {} buffer, which is misaligned. Use a multiple of {}", offset,
         location_name(location), alignment);
  }
  if (location == TileType::Mat) settle_loads(owner);
  const auto count = static_cast<int32_t>(rows);
  return {owner.buffer(location) + offset,
          count,
          static_cast<int32_t>(bytes),
          count,
          static_cast<int32_t>(pitch),
          location,
          Type::UInt8,
          Order::ND};
}

void move_bursts(const Instruction& instruction, pipe_t pipe, const MoveEnd& to, const MoveEnd& from,
                 int64_t count, int64_t bytes) {
  if (!begin_bursts(instruction, pipe, count, bytes)) return;
  const Plane source = reach(instruction, from, count, bytes, false);
  const Plane target = reach(instruction, to, count, bytes, true);
  for (int64_t burst = 0; burst < count; ++burst) std::memmove(target.row(burst), source.row(burst), bytes);
}

void fill_bursts(const Instruction& instruction, const MoveEnd& to, const void* element, int size,
                 int64_t count, int64_t bytes) {
  if (!begin_bursts(instruction, PIPE_MTE2, count, bytes)) return;
  fill(row_major(reach(instruction, to, count, bytes, true), size), element, static_cast<int>(count),
       static_cast<int>(bytes / size));
}

}  // namespace tilestitch::tiles
