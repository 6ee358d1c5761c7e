// Loads and stores.
#include <algorithm>

#include <pto/cpu/transfer.hpp>

#include "tiles/instructions/atomic.h"
#include "tiles/instructions/drain.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/fill.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

using pto::Layout;

// A global view as a series of equal matrices, which lie below or beside each other in the tile.
class Slabs {
 public:
  Slabs(const Instruction& instruction, const GlobalView& view) : view_(view) {
    if (has_four_bits(view.type)) halve();
    const int size = bytes_of(view.type);
    const int64_t* const shape = view_.shape;
    int64_t stride[5];
    for (int axis = 0; axis < 5; ++axis) {
      if (shape[axis] < 0) fail(instruction, "is given a global tensor with a negative extent");
      stride[axis] = view_.stride[axis] * size;
    }

    auto* const data = static_cast<uint8_t*>(view.data);
    if (view.layout == Layout::ND || view.layout == Layout::DN) {
      // The stride of a single row or column means nothing, and kernels leave anything there.
      const bool nd = view.layout == Layout::ND;
      if (shape[nd ? 4 : 3] == 1) stride[nd ? 4 : 3] = size;
      first_ = {data, size, {stride[3]}, {stride[4]}};
      rows = shape[3];
      cols = shape[4];
      outer_axes_ = 3;
      return;
    }

    if (__builtin_popcountll(shape[3]) != 1 || __builtin_popcountll(shape[4]) != 1) {
      fail(instruction, "is given a boxed global tensor whose last two extents are not powers of two");
    }
    const int major = view.layout == Layout::NZ ? 2 : 1;  // The axis that counts the boxes of axis 3.
    first_ = {data, size, boxed_axis(stride[3], stride[major], shape[3]),
              boxed_axis(stride[4], stride[3 - major], shape[4])};
    rows = shape[major] * shape[3];
    cols = shape[3 - major] * shape[4];
    if (view.layout == Layout::MX_B_NN) transpose();
  }

  void transpose() {
    first_ = first_.transposed();
    std::swap(rows, cols);
  }

  // Calls visit(global matrix, first row, first column, rows, columns) for the parts within the limits.
  template <class Visit>
  void for_each(int64_t row_limit, int64_t col_limit, const Visit& visit) const {
    const int64_t* const shape = view_.shape;
    const int64_t count = outer_axes_ == 3 ? shape[0] * shape[1] * shape[2] : shape[0];
    const bool below = view_.layout == Layout::ND;
    for (int64_t slab = 0; slab < count; ++slab) {
      const int64_t row = below ? slab * rows : 0;
      const int64_t col = below ? 0 : slab * cols;
      const int64_t some_rows = std::min(rows, row_limit - row);
      const int64_t some_cols = std::min(cols, col_limit - col);
      if (some_rows <= 0 || some_cols <= 0) return;
      Matrix matrix = first_;
      for (int64_t axis = outer_axes_ - 1, rest = slab; rest > 0; rest /= shape[axis--]) {
        matrix.data += rest % shape[axis] * view_.stride[axis] * matrix.size;
      }
      visit(matrix, static_cast<int>(row), static_cast<int>(col), static_cast<int>(some_rows),
            static_cast<int>(some_cols));
    }
  }

  int64_t rows = 0, cols = 0;

 private:
  // Counts pairs of 4-bit elements.
  void halve() {
    const int contiguous = view_.layout == Layout::DN ? 3 : 4;
    view_.shape[contiguous] = (view_.shape[contiguous] + 1) / 2;
    for (int axis = 0; axis < 5; ++axis) view_.stride[axis] /= axis == contiguous ? 1 : 2;
  }

  GlobalView view_;
  Matrix first_{};
  int outer_axes_ = 1;
};

// Whether a load turns rows into NZ boxes, or columns into ZN boxes.
bool makes_boxes(const TileView& to, Layout from) {
  return (from == Layout::ND && to.order == Order::NZ) || (from == Layout::DN && to.order == Order::ZN);
}

// This gives the intended result here, but wrong data on a device. Only a checked run refuses it.
void check_load_into_boxes(const Instruction& instruction, const TileView& to, const GlobalView& from) {
  const int32_t most = instruction.chip().isa.most_boxed_stride;
  if (most == 0 || !makes_boxes(to, from.layout)) return;
  const int axis = from.layout == Layout::ND ? 3 : 4;
  const int64_t stride = from.stride[axis];
  if (from.shape[axis] <= 1 || (stride > 0 && stride <= most)) return;
  fail(instruction,
       "fills a boxed Mat tile with a stride of {} elements, but {} takes 1 to {}. "
       "Store the tensor in narrower panels",
       stride, instruction.chip().name, most);
}

// The load engine writes whole 32-byte blocks into a boxed Mat tile, and into a Vec tile with a pad value.
void pad_blocks(const TileView& tile, Layout layout, int row, int col, int rows, int cols,
                CoreMonitor* monitor) {
  const bool boxing = makes_boxes(tile, layout);
  if (!boxing && (tile.location != TileType::Vec || tile.pad == pto::PadValue::Null)) return;
  const int block = 32 / bytes_of(tile.type);
  const TileAccess rest =
      layout == Layout::DN
          ? TileAccess{&tile, TileAccess::Write, round_up(rows, block) - rows, cols, rows, col}
          : TileAccess{&tile, TileAccess::Write, rows, round_up(cols, block) - cols, row, col + cols};
  if (rest.rows == 0 || rest.cols == 0) return;
  if (monitor != nullptr) monitor->access_tile(rest);
  const uint64_t element = boxing ? 0 : pad_element(tile.pad, tile.type);
  fill(matrix_of(tile).from(rest.row, rest.col), &element, rest.rows, rest.cols);
}

// An access to no element, which still has `begin` check the tile's address and valid size.
TileAccess none_of(const TileView& tile) {
  return {&tile, TileAccess::Write, 0, 0, tile.valid_rows, tile.valid_cols};
}

}  // namespace

// Where the tensor's size and the tile's valid size differ, loads and stores move what lies within both.
void load(const Instruction& instruction, const TileView& to, const GlobalView& from) {
  if (is_empty(to)) return;
  const TileView tile = in_bytes(to);
  CoreMonitor* const monitor = begin(instruction, PIPE_MTE2, {none_of(tile)});
  if (monitor != nullptr) check_load_into_boxes(instruction, tile, from);
  this_core().ended_at_start = false;
  const Matrix target = matrix_of(tile);
  Slabs(instruction, from)
      .for_each(tile.valid_rows, tile.valid_cols,
                [&](const Matrix& slab, int row, int col, int rows, int cols) {
                  if (monitor != nullptr) {
                    monitor->access_tile({&tile, TileAccess::Write, rows, cols, row, col});
                    monitor->access_global(slab, from.type, rows, cols, GlobalUse::Load);
                  }
                  copy(target.from(row, col), slab, rows, cols);
                  pad_blocks(tile, from.layout, row, col, rows, cols, monitor);
                });
}

void store(const Instruction& instruction, const GlobalView& to, const TileView& from, StoreMode mode) {
  if (is_empty(from)) return;
  const TileView tile = in_bytes(from);
  CoreMonitor* const monitor = this_core().monitor;
  if (monitor != nullptr && mode.handshake) monitor->wait(PIPE_FIX, monitor->after(PIPE_M));
  begin(instruction, tile.location == TileType::Acc ? PIPE_FIX : PIPE_MTE3, {none_of(tile)});

  Slabs slabs(instruction, to);
  const bool crossed = (tile.order == Order::DN) != (to.layout == Layout::DN);
  if (crossed && ((tile.cols == 1 && slabs.rows == 1) || (tile.rows == 1 && slabs.cols == 1)))
    slabs.transpose();

  const Matrix source = tile.location == TileType::Acc ? drained(tile, to.type, mode.drain) : matrix_of(tile);
  slabs.for_each(
      tile.valid_rows, tile.valid_cols, [&](const Matrix& slab, int row, int col, int rows, int cols) {
        if (monitor != nullptr) {
          monitor->access_tile({&tile, TileAccess::Read, rows, cols, row, col});
          monitor->access_global(slab, to.type, rows, cols, mode.atomic ? GlobalUse::Add : GlobalUse::Store);
        }
        if (mode.atomic) return add_atomically(slab, source.from(row, col), to.type, rows, cols);
        copy(slab, source.from(row, col), rows, cols);
      });
  if (monitor != nullptr && mode.handshake) monitor->wait(PIPE_M, monitor->after(PIPE_FIX));
}

}  // namespace tilestitch::tiles
