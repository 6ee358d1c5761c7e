// What all the kernels share.
#pragma once

#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

#include "sizes.h"

using namespace pto;

// Made as Matrix(first element, {rows, columns}, {row stride}).
using Matrix = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, 1>>;

template <int kRows, int kCols>
using Vec = Tile<TileType::Vec, float, kRows, kCols, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
// One number for each row of a band.
using Column = Tile<TileType::Vec, float, kBand, 1, BLayout::ColMajor, DYNAMIC, 1>;

// The size of the piece that starts at `first`, which is less than `most` only at the end.
AICORE inline int64_t piece(int64_t first, int64_t total, int64_t most) {
  return total - first < most ? total - first : most;
}

// Work queued on kTo after this starts once the work queued on kFrom before it has ended.
template <pipe_t kFrom, pipe_t kTo>
AICORE void order() {
  set_flag(kFrom, kTo, EVENT_ID0);
  wait_flag(kFrom, kTo, EVENT_ID0);
}
