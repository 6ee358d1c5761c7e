// The steps that every load and store is made of.
#pragma once

#include <optional>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// Whether an engine is told the gap between two bursts, and not their pitch.
constexpr PerChip<bool> kSkipsGaps = {true, false};

// An access to no element, which still has `begin` check the tile's address and valid size.
inline TileAccess none_of(const TileView& tile) {
  return {&tile, TileAccess::Write, 0, 0, tile.valid_rows, tile.valid_cols};
}

// Loads the valid region of a row-major or NZ tile. A pad element fills each row up to a 32-byte block.
void load_part(CoreMonitor* monitor, const TileView& to, const Matrix& from,
               std::optional<uint64_t> pad = {});

void store_part(CoreMonitor* monitor, const Matrix& to, Type type, const Matrix& from, int rows, int cols,
                bool atomic);

inline void check_extents(const Instruction& instruction, const GlobalView& tensor) {
  const int64_t* const shape = tensor.shape;
  if ((shape[0] | shape[1] | shape[2] | shape[3] | shape[4]) < 0)
    fail(instruction, "is given a global tensor with a negative extent. Check how its shape is computed");
}

// The chip's headers compute the distance between two bursts in 32 bits.
constexpr int64_t kBurstPitchLimit = int64_t{1} << 32;

// Objects to strides that the chip's headers, which take each as an int and then as unsigned, would change.
void check_strides(const Instruction& instruction, const GlobalView& tensor);

// Objects unless the elements along this axis are adjacent, as the chip takes them to be.
inline void check_adjacent(const Instruction& instruction, const GlobalView& tensor, int axis) {
  if (tensor.stride[axis] == 1 || tensor.shape[axis] <= 1) return;
  object(instruction,
         "is given a tensor with a stride of {} on axis {}, but the chip takes it to be 1. "
         "Move adjacent elements, and rearrange them in the tile",
         tensor.stride[axis], axis);
}

// How many elements, `stride` apart, the axes of a tensor make up. They are given from the innermost on, and
// the count ends at the first that does not continue the series.
int64_t even_run(const GlobalView& tensor, std::initializer_list<int> axes, int64_t stride);

}  // namespace tilestitch::tiles
