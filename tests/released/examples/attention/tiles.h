// What the kernels share.
#pragma once

#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

#include "sizes.h"

using namespace pto;

constexpr int kBlockBytes = kBlock * kBlock * sizeof(float);
constexpr int kRowBytes = kBlock * sizeof(float);

using Extents = Shape<1, 1, 1, DYNAMIC, DYNAMIC>;
using Global = GlobalTensor<float, Extents, Stride<1, 1, 1, DYNAMIC, 1>>;

using Block = Tile<TileType::Vec, float, kBlock, kBlock, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
// One number for each query. Reductions and expansions take a column, arithmetic the same bytes as a row.
using Column = Tile<TileType::Vec, float, kBlock, 1, BLayout::ColMajor, DYNAMIC, 1>;
using Row = Tile<TileType::Vec, float, 1, kBlock, BLayout::RowMajor, 1, DYNAMIC>;

// A matrix, or a vector as one row, for TLOAD and TSTORE.
template <class Tensor>
AICORE Global global(Tensor tensor) {
  if (tensor.rank() == 1) return Global(tensor.data(), {1, tensor.shape(0)}, {tensor.shape(0)});
  return Global(tensor.data(), {tensor.shape(0), tensor.shape(1)}, {tensor.stride(0)});
}

// What is queued on kLater from now on waits for what has been queued on kEarlier.
template <pipe_t kEarlier, pipe_t kLater>
AICORE void order() {
  set_flag(kEarlier, kLater, EVENT_ID0);
  wait_flag(kEarlier, kLater, EVENT_ID0);
}
