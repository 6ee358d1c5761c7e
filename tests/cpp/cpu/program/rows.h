// What the kernels share: rows of 64 floats.
#pragma once

#include <tilestitch/kernel.h>
#include <pto/pto-inst.hpp>

using Row = pto::Tile<pto::TileType::Vec, float, 1, 64>;
using GlobalRow = pto::GlobalTensor<float, pto::Shape<1, 1, 1, 1, 64>, pto::Stride<1, 1, 1, 64, 1>>;

// to = from * scale + 1, or that much more.
template <pto::AtomicType kAtomic = pto::AtomicType::AtomicNone>
void update_row(float* to, float* from, float scale) {
  Row row;
  pto::TASSIGN(row, 0);
  GlobalRow source(from);
  GlobalRow target(to);
  pto::TLOAD(row, source);
  pipe_barrier(PIPE_ALL);
  pto::TMULS(row, row, scale);
  pipe_barrier(PIPE_ALL);
  pto::TADDS(row, row, 1.0F);
  pipe_barrier(PIPE_ALL);
  pto::TSTORE<Row, GlobalRow, kAtomic>(target, row);
  pipe_barrier(PIPE_ALL);
}
