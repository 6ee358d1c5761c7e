// Loads and stores of Vec and Mat tiles.
#include <pto/cpu/transfer.hpp>

#include "tiles/instructions/cube/conv_view.h"
#include "tiles/instructions/cube/noted_loads.h"
#include "tiles/instructions/moves/atomic.h"
#include "tiles/instructions/moves/bursts.h"
#include "tiles/instructions/moves/fill.h"
#include "tiles/instructions/moves/transfer.h"

namespace tilestitch::tiles {
namespace {

// Whether a load pads every unboxed Mat tile, and with the tile's pad value.
constexpr PerChip<bool> kPadsMatLines = {false, true};

// The common case, in which every chip moves the valid region as the call reads.
bool is_plain(const TileView& tile, const GlobalView& tensor) {
  constexpr int kFewRows = 4095;
  const int64_t* const shape = tensor.shape;
  return tile.location == TileType::Vec && tile.order == Order::ND && !has_four_bits(tile.type) &&
         shape[0] == 1 && shape[1] == 1 && shape[2] == 1 && shape[3] == tile.valid_rows &&
         shape[4] == tile.valid_cols && shape[3] <= kFewRows && tensor.stride[3] >= shape[4] &&
         tensor.stride[3] < kBurstPitchLimit / 8 && tensor.stride[4] == 1;
}

Matrix rows_of(const GlobalView& tensor) {
  const int size = bytes_of(tensor.type);
  return row_major({static_cast<uint8_t*>(tensor.data), tensor.stride[3] * size}, size);
}

// What a load writes between the end of a burst and the next 32-byte block.
std::optional<uint64_t> block_pad(const Instruction& instruction, const TileView& tile) {
  const bool boxed = tile.order != Order::ND && tile.order != Order::DN;
  if (tile.location == TileType::Vec) {
    if (boxed || tile.pad == pto::PadValue::Null) return {};
  } else if (boxed || !kPadsMatLines[instruction.site.chip]) {
    return 0;
  }
  if (as_row_major(in_bytes(tile)).valid_cols % elements_per_block(tile.type) == 0) return {};
  return pad_element(instruction, tile);
}

int padded_cols(const TileView& to, bool pads) {
  return pads ? std::min(round_up(to.valid_cols, elements_per_block(to.type)), to.cols) : to.valid_cols;
}

void show_load(CoreMonitor* monitor, const TileView& to, const Matrix& from, bool pads) {
  if (monitor == nullptr || is_empty(to)) return;
  monitor->access_tile(writes(to, to.valid_rows, padded_cols(to, pads)));
  monitor->access_global(from, to.valid_rows, to.valid_cols, GlobalUse::Load);
}

}  // namespace

void check_strides(const Instruction& instruction, const GlobalView& tensor) {
  for (int axis = 0; axis < 5; ++axis) {
    const int64_t stride = tensor.stride[axis];
    if (tensor.shape[axis] <= 1 || (stride >= 0 && stride <= INT32_MAX)) continue;
    return object(instruction,
                  "is given a tensor with a stride of {} on axis {}, but the chip takes only 0 to {}. "
                  "Move each index of that axis by itself",
                  stride, axis, INT32_MAX);
  }
}

int64_t even_run(const GlobalView& tensor, std::initializer_list<int> axes, int64_t stride) {
  int64_t run = 1;
  for (const int axis : axes) {
    if (tensor.shape[axis] > 1 && tensor.stride[axis] != run * stride) break;
    run *= tensor.shape[axis];
  }
  return run;
}

void load_part(CoreMonitor* monitor, const TileView& to, const Matrix& from, std::optional<uint64_t> pad) {
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  const int padded = padded_cols(to, pad.has_value());
  show_load(monitor, to, from, pad.has_value());
  const Matrix target = matrix_of(to);
  copy(target, from, rows, cols);
  if (pad && padded > cols)
    fill(row_major({target.at(0, cols), target.row.inner}, from.size), &*pad, rows, padded - cols);
}

void store_part(CoreMonitor* monitor, const Matrix& to, Type type, const Matrix& from, int rows, int cols,
                bool atomic) {
  if (cols == 0) return;
  if (monitor != nullptr) monitor->access_global(to, rows, cols, atomic ? GlobalUse::Add : GlobalUse::Store);
  if (this_core().state.noted.borrows) before_store(to.data);
  if (atomic) return add_atomically(to, from, type, rows, cols);
  copy(to, from, rows, cols);
}

void load(const Instruction& instruction, const TileView& to, const GlobalView& from) {
  if (is_empty(to)) return;
  CoreMonitor* const monitor = begin<MatUse::Notes>(instruction, PIPE_MTE2, {none_of(to)});
  const std::optional<uint64_t> pad = block_pad(instruction, to);
  if (is_plain(to, from)) return load_part(monitor, to, rows_of(from), pad);
  const auto load_burst = [&](const TileView& part, const Matrix& global) {
    if (to.location == TileType::Mat) {
      if (note_load(to, part, global)) return show_load(monitor, part, global, pad.has_value());
      settle_loads_under(to);
    }
    load_part(monitor, part, global, pad);
  };
  Bursts(instruction, Bursts::Load, in_bytes(to), from).for_each(load_burst);
}

// A line of scales is a row of the left operand's or a column of the right one's. The engine takes each pair
// along a line for one 16-bit element, and so makes a box of 16 lines like any other.
void load_scales(const Instruction& instruction, const TileView& to, const GlobalView& from) {
  if (is_empty(to)) return;
  CoreMonitor* const monitor = begin(instruction, {none_of(to)});
  const bool left = to.order == Order::ZZ;
  if (left && to.rows == 1) {
    TileView row = as_one_row(to, round_up(to.cols, kBlockBytes));
    row.valid_cols = to.valid_cols;
    return load_part(monitor, row, row_major({static_cast<uint8_t*>(from.data), 0}, 1), 0);
  }

  const int lines = left ? to.valid_rows : to.valid_cols;
  const int length = left ? to.valid_cols : to.valid_rows;
  const bool by_lines = from.layout == Layout::MX_A_ND || from.layout == Layout::MX_B_DN;
  if (lines > from.shape[by_lines ? 2 : 3] || length > 2 * from.shape[by_lines ? 3 : 2] || length % 2 != 0 ||
      even_run(from, {4, 3}, 1) != 2 * from.shape[3]) {
    object(instruction,
           "moves {} x {} valid scales, in adjacent pairs that the tensor does not have. "
           "Use TileShape2D and BaseShape2D",
           to.valid_rows, to.valid_cols);
  }

  TileView pairs = as_boxes(retyped(to, Type::UInt16), (left ? to.cols : to.rows) / 2, lines);
  pairs.valid_rows = length / 2;
  const Matrix global = row_major({static_cast<uint8_t*>(from.data), from.stride[2]}, 2);
  load_part(monitor, pairs, by_lines ? global.transposed() : global, 0);
}

void prefetch(const Instruction& instruction, const TileView& to, const GlobalView& from) {
  CoreMonitor* const monitor = begin(instruction, {none_of(to)});
  check_extents(instruction, from);
  const int64_t* const shape = from.shape;
  const int64_t* const stride = from.stride;
  const int size = bytes_of(to.type);
  const int room = to.rows * to.cols;
  const bool fits = shape[3] * shape[4] <= room;
  const int64_t most_rows = fits ? shape[3] : to.rows;
  const int64_t most_cols = fits ? shape[4] : to.cols;
  for (int64_t slice = 0; slice < shape[0] * shape[1] * shape[2]; ++slice) {
    const int64_t start = slice / shape[2] / shape[1] * stride[0] + slice / shape[2] % shape[1] * stride[1] +
                          slice % shape[2] * stride[2];
    for (int64_t row = 0; row < shape[3]; row += most_rows) {
      for (int64_t col = 0; col < shape[4]; col += most_cols) {
        TileView piece = as_one_row(to, static_cast<int>(std::min(most_cols, shape[4] - col)));
        if (kSkipsGaps[instruction.site.chip]) piece.cols = round_up(piece.cols, elements_per_block(to.type));
        piece.rows = piece.valid_rows =
            static_cast<int>(std::min({most_rows, shape[3] - row, int64_t{room / piece.cols}}));
        uint8_t* const first =
            static_cast<uint8_t*>(from.data) + (start + row * stride[3] + col * stride[4]) * size;
        load_part(monitor, piece, row_major({first, stride[3] * size}, size));
      }
    }
  }
}

void store(const Instruction& instruction, const GlobalView& to, const TileView& from, bool atomic) {
  if (is_empty(from)) return;
  CoreMonitor* const monitor = begin(instruction, PIPE_MTE3, {none_of(from)});
  const auto store_rows = [&](const TileView& part, const Matrix& global) {
    if (monitor != nullptr) monitor->access_tile(reads(part));
    store_part(monitor, global, to.type, matrix_of(part), part.valid_rows, part.valid_cols, atomic);
  };
  if (is_plain(from, to)) return store_rows(from, rows_of(to));
  Bursts(instruction, Bursts::Store, in_bytes(from), to).for_each(store_rows);
}

}  // namespace tilestitch::tiles
