// Loads and stores.
#include <algorithm>

#include "tiles/instructions/atomic.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/transfer.h"

namespace tilestitch::tiles {
namespace {

using pto::Layout;

// A global view as a series of equal matrices, which lie below or beside each other in the tile.
class Slabs {
 public:
  Slabs(const Instruction& instruction, const GlobalView& view) : view_(view) {
    if (view.type == kE2M1) halve();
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

// Where an index lands among `count` places, or -1 if it is dropped.
int64_t place(const Instruction& instruction, Integer index, int64_t count, pto::ScatterOOB mode) {
  const auto position = static_cast<uint32_t>(index);
  if (position < count) return position;
  if (mode == pto::ScatterOOB::Skip || count == 0) return -1;
  if (mode == pto::ScatterOOB::Clamp) return count - 1;
  if (mode == pto::ScatterOOB::Wrap) return position % count;
  fail(instruction, "is given index {}, but the tensor has only {} places", static_cast<int64_t>(index),
       count);
}

GlobalUse use_of(pto::ScatterAtomicOp atomic) {
  if (atomic == pto::ScatterAtomicOp::None) return GlobalUse::Store;
  return atomic == pto::ScatterAtomicOp::Add ? GlobalUse::Add : GlobalUse::Extreme;
}

void scatter_run(const Matrix& to, const Matrix& from, Type type, int count, pto::ScatterAtomicOp atomic) {
  if (atomic == pto::ScatterAtomicOp::None) return copy(to, from, 1, count);
  if (atomic == pto::ScatterAtomicOp::Add) return add_atomically(to, from, type, 1, count);
  AddressLock lock;
  for (int col = 0; col < count; ++col) {
    uint8_t* const target = to.at(0, col);
    lock.cover(target, target);
    const double value = get_real(from.at(0, col), type);
    const double old = get_real(target, type);
    if (atomic == pto::ScatterAtomicOp::Max ? value > old : value < old)
      std::memcpy(target, from.at(0, col), to.size);
  }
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

  const Matrix source = tile.location == TileType::Acc ? drained(tile, to.type, mode.relu) : matrix_of(tile);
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

void scatter(const Instruction& instruction, const GlobalView& to, const TileView& from,
             const TileView& indices, ScatterMode mode) {
  if (is_empty(from)) return;
  const bool by_rows = mode.coalesce == pto::Coalesce::Row;
  const bool index_row = by_rows && indices.valid_rows == 1;  // One index for each row, as a row or a column.
  const int runs = by_rows ? 1 : from.valid_cols;
  const int length = by_rows ? from.valid_cols : 1;
  const TileAccess index_use =
      index_row ? reads(indices, 1, from.valid_rows) : reads(indices, from.valid_rows, runs);
  if (instruction.chip().isa.scatter_drains_pipes) drain_pipe(PIPE_ALL);
  CoreMonitor* const monitor = begin(instruction, PIPE_V, {reads(from), index_use});

  const int size = bytes_of(to.type);
  const int64_t rows = to.shape[0] * to.shape[1] * to.shape[2] * to.shape[3];
  const Matrix places =
      row_major({static_cast<uint8_t*>(to.data), by_rows ? to.stride[3] * size : size}, size);
  const Matrix index = index_row ? matrix_of(indices).transposed() : matrix_of(indices);
  for (int row = 0; row < from.valid_rows; ++row) {
    for (int run = 0; run < runs; ++run) {
      const int64_t at = place(instruction, get_integer(index.at(row, run), indices.type),
                               by_rows ? rows : rows * to.shape[4], mode.out_of_bounds);
      if (at < 0) continue;
      if (monitor != nullptr)
        monitor->access_global(places.from(at, 0), to.type, 1, length, use_of(mode.atomic));
      scatter_run(places.from(at, 0), matrix_of(from).from(row, run), to.type, length, mode.atomic);
    }
  }
  if (instruction.chip().isa.scatter_drains_pipes) drain_pipe(PIPE_ALL);
}

void copy_global(const Instruction& instruction, const GlobalView& to, const GlobalView& from, bool atomic) {
  for (int axis = 0; axis < 5; ++axis) {
    if (from.shape[axis] > to.shape[axis])
      fail(instruction, "is given a destination that is smaller than the source");
  }
  if (CoreMonitor* monitor = this_core().monitor) monitor->write_unchecked(to);
  const int64_t* const shape = from.shape;
  const int size = bytes_of(to.type);
  for (int64_t slab = 0; slab < shape[0] * shape[1] * shape[2]; ++slab) {
    const int64_t index[] = {slab / shape[2] / shape[1], slab / shape[2] % shape[1], slab % shape[2]};
    const auto matrix = [&](const GlobalView& view) {
      const int64_t offset =
          index[0] * view.stride[0] + index[1] * view.stride[1] + index[2] * view.stride[2];
      return Matrix{static_cast<uint8_t*>(view.data) + offset * size,
                    size,
                    {view.stride[3] * size},
                    {view.stride[4] * size}};
    };
    // Pieces no larger than a tile, as on the device.
    constexpr int64_t kPiece = 1 << 15;
    for (int64_t row = 0; row < shape[3]; row += kPiece) {
      for (int64_t col = 0; col < shape[4]; col += kPiece) {
        const auto rows = static_cast<int>(std::min(kPiece, shape[3] - row));
        const auto cols = static_cast<int>(std::min(kPiece, shape[4] - col));
        if (atomic) {
          add_atomically(matrix(to).from(row, col), matrix(from).from(row, col), to.type, rows, cols);
        } else {
          copy(matrix(to).from(row, col), matrix(from).from(row, col), rows, cols);
        }
      }
    }
  }
}

}  // namespace tilestitch::tiles
