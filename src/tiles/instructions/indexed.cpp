// Loads and stores by index.
#include <pto/cpu/reorder.hpp>

#include "tiles/instructions/atomic.h"
#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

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
  CoreMonitor* const monitor = begin(instruction, {reads(from), index_use});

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

}  // namespace tilestitch::tiles
