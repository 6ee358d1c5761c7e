// The kernels that reach other ranks move one row of this many floats.
#pragma once

#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

constexpr int kColumns = 64;

using Row = pto::GlobalTensor<float, pto::Shape<1, 1, 1, 1, kColumns>,
                              pto::Stride<kColumns, kColumns, kColumns, kColumns, 1>>;

template <pto::AtomicType kAtomic>
AICORE void put_row(__gm__ float* to, __gm__ float* from) {
  pto::Tile<pto::TileType::Vec, float, 1, kColumns> stage;
  TASSIGN(stage, 0);
  Row theirs(to), ours(from);
  pto::comm::TPUT<kAtomic>(theirs, ours, stage);
  pipe_barrier(PIPE_ALL);
}
