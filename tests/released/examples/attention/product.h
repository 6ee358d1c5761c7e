// One product of two blocks on the cube.
#pragma once

#include "tiles.h"

template <BLayout kBoxes, SLayout kInBox>
using Staged = Tile<TileType::Mat, float, kBlock, kBlock, kBoxes, DYNAMIC, DYNAMIC, kInBox>;
using ByRows = Staged<BLayout::ColMajor, SLayout::RowMajor>;
using ByColumns = Staged<BLayout::RowMajor, SLayout::ColMajor>;

// Stores a @ b in c, or adds it. StagedB says how b lies in memory.
template <class StagedB, AtomicType kStore, class GlobalB>
AICORE void product(Global a, GlobalB b, Global c) {
  const int64_t m = a.GetShape(3), k = a.GetShape(4), n = b.GetShape(4);
  ByRows a_staged(m, k);
  StagedB b_staged(k, n);
  TileLeftCompact<float, kBlock, kBlock, DYNAMIC, DYNAMIC> left(m, k);
  TileRightCompact<float, kBlock, kBlock, DYNAMIC, DYNAMIC> right(k, n);
  TileAccCompact<float, kBlock, kBlock, DYNAMIC, DYNAMIC> result(m, n);
  TASSIGN(a_staged, 0);
  TASSIGN(b_staged, kBlockBytes);
  TASSIGN(left, 0);
  TASSIGN(right, 0);
  TASSIGN(result, 0);

  TLOAD(a_staged, a);
  TLOAD(b_staged, b);
  order<PIPE_MTE2, PIPE_MTE1>();
  TMOV(left, a_staged);
  TMOV(right, b_staged);
  order<PIPE_MTE1, PIPE_M>();
  TMATMUL(result, left, right);
  order<PIPE_M, PIPE_FIX>();
  TSTORE<decltype(result), Global, kStore>(c, result);
  order<PIPE_FIX, PIPE_S>();
}
