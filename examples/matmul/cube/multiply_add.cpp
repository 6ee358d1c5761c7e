// c += a @ b. The sums stay in the Acc buffer while the tiles of a and b pass by.
#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

#include "sizes.h"

using namespace pto;

constexpr int kSlotBytes = 64 * 1024;

using Global = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, 1>>;

template <int kRows, int kCols>
using Mat = Tile<TileType::Mat, float, kRows, kCols, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;

// The part of a matrix from (row, col) on, which is smaller than kRows x kCols at the matrix's end.
template <int kRows, int kCols, class Tensor>
AICORE Global part_of(Tensor matrix, int64_t row, int64_t col) {
  const int64_t rows = matrix.shape(0) - row, cols = matrix.shape(1) - col;
  return Global(matrix.data() + row * matrix.stride(0) + col,
                {rows < kRows ? rows : kRows, cols < kCols ? cols : kCols}, {matrix.stride(0)});
}

// An on-chip tile of the size of `part`, in one of its buffer's slots.
template <class OnChip>
AICORE OnChip place(Global& part, int64_t slot) {
  OnChip tile(part.GetShape(3), part.GetShape(4));
  TASSIGN(tile, slot * kSlotBytes);
  return tile;
}

// Each pipe runs on its own. A flag makes its second pipe wait for what the first has been given so far.
template <class Sizes>
AICORE void multiply_add(ts::In<float> a, ts::In<float> b, ts::Accum<float> c) {
  constexpr int kRows = Sizes::kRows, kDepth = Sizes::kDepth, kCols = Sizes::kCols / 2;
  // The cube needs the compact forms when a tile may be partly filled.
  using Left = TileLeftCompact<float, kRows, kDepth, DYNAMIC, DYNAMIC>;
  using Right = TileRightCompact<float, kDepth, kCols, DYNAMIC, DYNAMIC>;
  using Acc = TileAccCompact<float, kRows, kCols, DYNAMIC, DYNAMIC>;

  for (int64_t depth = 0; depth < a.shape(1); depth += kDepth) {
    Global a_part = part_of<kRows, kDepth>(a, 0, depth);
    auto a_staged = place<Mat<kRows, kDepth>>(a_part, 0);
    auto left = place<Left>(a_part, 0);
    TLOAD(a_staged, a_part);

    for (int64_t col = 0; col < b.shape(1); col += kCols) {
      Global b_part = part_of<kDepth, kCols>(b, depth, col), c_part = part_of<kRows, kCols>(c, 0, col);
      auto b_staged = place<Mat<kDepth, kCols>>(b_part, 1);
      auto right = place<Right>(b_part, 0);
      auto sum = place<Acc>(c_part, col / kCols);
      TLOAD(b_staged, b_part);
      set_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
      wait_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
      if (col == 0) TMOV(left, a_staged);
      TMOV(right, b_staged);
      set_flag(PIPE_MTE1, PIPE_MTE2, EVENT_ID0);  // The next load would overwrite what the moves read.
      wait_flag(PIPE_MTE1, PIPE_MTE2, EVENT_ID0);
      set_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);
      wait_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);
      if (depth == 0) {
        TMATMUL(sum, left, right);
      } else {
        TMATMUL_ACC(sum, sum, left, right);
      }
      set_flag(PIPE_M, PIPE_MTE1, EVENT_ID0);  // The next move would overwrite what the product reads.
      wait_flag(PIPE_M, PIPE_MTE1, EVENT_ID0);
    }
  }

  set_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
  wait_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
  for (int64_t col = 0; col < b.shape(1); col += kCols) {
    Global c_part = part_of<kRows, kCols>(c, 0, col);
    auto sum = place<Acc>(c_part, col / kCols);
    TSTORE<Acc, Global, AtomicType::AtomicAdd>(c_part, sum);
  }
  set_flag(PIPE_FIX, PIPE_S, EVENT_ID0);  // The task must not end before its stores have.
  wait_flag(PIPE_FIX, PIPE_S, EVENT_ID0);
}

TILESTITCH_KERNEL(ts::In<float> a, ts::In<float> b, ts::Accum<float> c, bool has_few_rows) {
  if (has_few_rows) {
    multiply_add<FewRows>(a, b, c);
  } else {
    multiply_add<ManyRows>(a, b, c);
  }
}
