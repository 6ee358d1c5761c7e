// c += a @ b. All of b, up to 384 x 256, stays in the Mat buffer while the rows of a pass by.
#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

using namespace pto;

constexpr int kTile = 128;
constexpr int kTileBytes = kTile * kTile * sizeof(float);

using Global = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, 1>>;
using Mat = Tile<TileType::Mat, float, kTile, kTile, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;
// The cube needs the compact forms when a tile may be partly filled.
using Left = TileLeftCompact<float, kTile, kTile, DYNAMIC, DYNAMIC>;
using Right = TileRightCompact<float, kTile, kTile, DYNAMIC, DYNAMIC>;
using Acc = TileAccCompact<float, kTile, kTile, DYNAMIC, DYNAMIC>;

// The rows or columns of the tile that starts at `first`, which are fewer at the end of a matrix.
AICORE inline int64_t extent(int64_t first, int64_t total) {
  return total - first < kTile ? total - first : kTile;
}

template <class Tensor>
AICORE Global tile_of(Tensor matrix, int64_t row, int64_t col) {
  return Global(matrix.data() + row * matrix.stride(0) + col,
                {extent(row, matrix.shape(0)), extent(col, matrix.shape(1))}, {matrix.stride(0)});
}

// An on-chip tile of the size of `part`, as the buffer's tile number `slot`.
template <class OnChip>
AICORE OnChip place(Global& part, int64_t slot) {
  OnChip tile(part.GetShape(3), part.GetShape(4));
  TASSIGN(tile, slot * kTileBytes);
  return tile;
}

AICORE inline int64_t slot_of_b(int64_t depth, int64_t col) {
  return 1 + depth / kTile * 2 + col / kTile;  // Slot 0 is for a.
}

// Each pipe runs on its own. A flag makes the second pipe named wait for what the first has been given so
// far.
TILESTITCH_KERNEL(ts::In<float> a, ts::In<float> b, ts::Accum<float> c) {
  const int64_t m = a.shape(0), k = a.shape(1), n = b.shape(1);
  for (int64_t depth = 0; depth < k; depth += kTile) {
    for (int64_t col = 0; col < n; col += kTile) {
      Global b_part = tile_of(b, depth, col);
      Mat b_staged = place<Mat>(b_part, slot_of_b(depth, col));
      TLOAD(b_staged, b_part);
    }
  }

  for (int64_t row = 0; row < m; row += kTile) {
    for (int64_t depth = 0; depth < k; depth += kTile) {
      Global a_part = tile_of(a, row, depth);
      Mat a_staged = place<Mat>(a_part, 0);
      Left left = place<Left>(a_part, 0);
      TLOAD(a_staged, a_part);
      set_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
      wait_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
      TMOV(left, a_staged);
      set_flag(PIPE_MTE1, PIPE_MTE2, EVENT_ID0);  // The next load would overwrite what the move reads.
      wait_flag(PIPE_MTE1, PIPE_MTE2, EVENT_ID0);

      for (int64_t col = 0; col < n; col += kTile) {
        Global b_part = tile_of(b, depth, col), c_part = tile_of(c, row, col);
        Mat b_staged = place<Mat>(b_part, slot_of_b(depth, col));
        Right right = place<Right>(b_part, 0);
        Acc sum = place<Acc>(c_part, col / kTile);
        TMOV(right, b_staged);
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
    for (int64_t col = 0; col < n; col += kTile) {
      Global c_part = tile_of(c, row, col);
      Acc sum = place<Acc>(c_part, col / kTile);
      TSTORE<Acc, Global, AtomicType::AtomicAdd>(c_part, sum);
    }
    set_flag(PIPE_FIX, PIPE_M, EVENT_ID0);  // The next product would overwrite what the stores read.
    wait_flag(PIPE_FIX, PIPE_M, EVENT_ID0);
  }
  set_flag(PIPE_FIX, PIPE_S, EVENT_ID0);  // The task must not end before its stores have.
  wait_flag(PIPE_FIX, PIPE_S, EVENT_ID0);
}
