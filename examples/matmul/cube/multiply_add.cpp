// c += a @ b, for two tiles of c side by side. They fill the Acc buffer, and share each tile of a.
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

AICORE inline int64_t up_to_a_tile(int64_t count) {
  return count < kTile ? count : kTile;
}

// Brings a matrix through the Mat buffer into Left or Right. Each pipe runs on its own, and a flag makes the
// second pipe named wait for what the first has been given so far.
template <class Operand>
AICORE void fetch(Operand& operand, __gm__ float* first, int64_t stride) {
  Global source(first, {operand.GetValidRow(), operand.GetValidCol()}, {stride});
  Mat staged(operand.GetValidRow(), operand.GetValidCol());
  TASSIGN(staged, 0);
  TASSIGN(operand, 0);

  TLOAD(staged, source);
  set_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
  wait_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
  TMOV(operand, staged);
  set_flag(PIPE_MTE1, PIPE_MTE2, EVENT_ID0);  // The next load would overwrite what the move reads.
  wait_flag(PIPE_MTE1, PIPE_MTE2, EVENT_ID0);
}

TILESTITCH_KERNEL(ts::In<float> a, ts::In<float> b, ts::Accum<float> c) {
  const int64_t m = a.shape(0), k = a.shape(1), n = b.shape(1);
  for (int64_t depth = 0; depth < k; depth += kTile) {
    Left left(m, up_to_a_tile(k - depth));
    fetch(left, a.data() + depth, a.stride(0));

    for (int64_t col = 0; col < n; col += kTile) {
      Right right(up_to_a_tile(k - depth), up_to_a_tile(n - col));
      Acc sum(m, up_to_a_tile(n - col));
      TASSIGN(sum, col / kTile * kTileBytes);
      fetch(right, b.data() + depth * b.stride(0) + col, b.stride(0));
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
    Global result(c.data() + col, {m, up_to_a_tile(n - col)}, {c.stride(0)});
    Acc sum(m, up_to_a_tile(n - col));
    TASSIGN(sum, col / kTile * kTileBytes);
    TSTORE<Acc, Global, AtomicType::AtomicAdd>(result, sum);
  }
  set_flag(PIPE_FIX, PIPE_S, EVENT_ID0);  // The task must not end before its stores have.
  wait_flag(PIPE_FIX, PIPE_S, EVENT_ID0);
}
