// Loads and stores of Vec and Mat tiles.
#include <pto/cpu/transfer.hpp>

#include "tiles/instructions/atomic.h"
#include "tiles/instructions/bursts.h"
#include "tiles/instructions/fill.h"
#include "tiles/instructions/transfer.h"

namespace tilestitch::tiles {
namespace {

// Whether a load pads every unboxed Mat tile, and with the tile's pad value.
constexpr PerChip<bool> kPadsMatLines = {false, true};

// What a load writes between the end of a burst and the next 32-byte block.
std::optional<uint64_t> block_pad(const TileView& tile, ChipId chip) {
  const bool boxed = tile.order != Order::ND && tile.order != Order::DN;
  if (tile.location == TileType::Vec) {
    if (boxed || tile.pad == pto::PadValue::Null) return {};
  } else if (boxed || !kPadsMatLines[chip]) {
    return 0;
  }
  return pad_element(tile.pad, tile.type);
}

}  // namespace

void check_extents(const Instruction& instruction, const GlobalView& tensor) {
  const int64_t* const shape = tensor.shape;
  if ((shape[0] | shape[1] | shape[2] | shape[3] | shape[4]) < 0)
    fail(instruction, "is given a global tensor with a negative extent");
}

int64_t even_run(const GlobalView& tensor, std::initializer_list<int> axes, int64_t stride) {
  int64_t run = 1;
  for (const int axis : axes) {
    if (tensor.shape[axis] > 1 && tensor.stride[axis] != run * stride) break;
    run *= tensor.shape[axis];
  }
  return run;
}

void load_part(CoreMonitor* monitor, const TileView& to, const Matrix& from, Type type,
               std::optional<uint64_t> pad) {
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  const int padded = pad ? std::min(((cols * from.size + 31) & -32) / from.size, to.cols) : cols;
  if (monitor != nullptr && !is_empty(to)) {
    monitor->access_tile(writes(to, rows, padded));
    monitor->access_global(from, type, rows, cols, GlobalUse::Load);
  }
  const Matrix target = matrix_of(to);
  copy(target, from, rows, cols);
  if (pad && padded > cols)
    fill(row_major({target.at(0, cols), target.row.inner}, from.size), &*pad, rows, padded - cols);
}

void store_part(CoreMonitor* monitor, const Matrix& to, Type type, const Matrix& from, int rows, int cols,
                bool atomic) {
  if (cols == 0) return;
  if (monitor != nullptr)
    monitor->access_global(to, type, rows, cols, atomic ? GlobalUse::Add : GlobalUse::Store);
  if (atomic) return add_atomically(to, from, type, rows, cols);
  copy(to, from, rows, cols);
}

void load(const Instruction& instruction, const TileView& to, const GlobalView& from) {
  if (is_empty(to)) return;
  const TileView tile = in_bytes(to);
  CoreMonitor* const monitor = begin(instruction, PIPE_MTE2, {none_of(tile)});
  this_core().ended_at_start = false;
  const std::optional<uint64_t> pad = block_pad(tile, instruction.site.chip);
  Bursts(instruction, Bursts::Load, tile, from).for_each([&](const TileView& part, const Matrix& global) {
    load_part(monitor, part, global, from.type, pad);
  });
}

void store(const Instruction& instruction, const GlobalView& to, const TileView& from, bool atomic) {
  if (is_empty(from)) return;
  const TileView tile = in_bytes(from);
  CoreMonitor* const monitor = begin(instruction, PIPE_MTE3, {none_of(tile)});
  Bursts(instruction, Bursts::Store, tile, to).for_each([&](const TileView& part, const Matrix& global) {
    if (monitor != nullptr) monitor->access_tile(reads(part));
    store_part(monitor, global, to.type, matrix_of(part), part.valid_rows, part.valid_cols, atomic);
  });
}

}  // namespace tilestitch::tiles
