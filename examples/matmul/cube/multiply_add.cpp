// c += a @ b, for one tile of c.
#include <tilestitch/kernel.h>

#include <pto/pto-inst.hpp>

using namespace pto;

constexpr int kTile = 128;

using Global = GlobalTensor<float, Shape<1, 1, 1, DYNAMIC, DYNAMIC>, Stride<1, 1, 1, DYNAMIC, 1>>;
using Mat = Tile<TileType::Mat, float, kTile, kTile, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;
// The cube needs the compact forms when a tile may be partly filled.
using Left = TileLeftCompact<float, kTile, kTile, DYNAMIC, DYNAMIC>;
using Right = TileRightCompact<float, kTile, kTile, DYNAMIC, DYNAMIC>;
using Acc = TileAccCompact<float, kTile, kTile, DYNAMIC, DYNAMIC>;

TILESTITCH_KERNEL(ts::In<float> a, ts::In<float> b, ts::Accum<float> c) {
  const int64_t rows = c.shape(0), cols = c.shape(1);
  Acc sum(rows, cols);
  TASSIGN(sum, 0);

  for (int64_t k = 0; k < a.shape(1); k += kTile) {
    const int64_t depth = a.shape(1) - k < kTile ? a.shape(1) - k : kTile;
    Global a_part(a.data() + k, {rows, depth}, {a.stride(0)});
    Global b_part(b.data() + k * b.stride(0), {depth, cols}, {b.stride(0)});
    Mat a_staged(rows, depth), b_staged(depth, cols);
    Left left(rows, depth);
    Right right(depth, cols);
    TASSIGN(a_staged, 0);
    TASSIGN(b_staged, Mat::Numel * sizeof(float));
    TASSIGN(left, 0);
    TASSIGN(right, 0);

    TLOAD(a_staged, a_part);
    TLOAD(b_staged, b_part);
    set_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
    wait_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);

    TMOV(left, a_staged);
    TMOV(right, b_staged);
    set_flag(PIPE_MTE1, PIPE_MTE2, EVENT_ID0);  // The next loads may run beside this product.
    wait_flag(PIPE_MTE1, PIPE_MTE2, EVENT_ID0);
    set_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);
    wait_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);

    if (k == 0) {
      TMATMUL(sum, left, right);
    } else {
      TMATMUL_ACC(sum, sum, left, right);
    }
    set_flag(PIPE_M, PIPE_MTE1, EVENT_ID0);  // The next moves may not.
    wait_flag(PIPE_M, PIPE_MTE1, EVENT_ID0);
  }
  set_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
  wait_flag(PIPE_M, PIPE_FIX, EVENT_ID0);

  Global result(c.data(), {rows, cols}, {c.stride(0)});
  TSTORE<Acc, Global, AtomicType::AtomicAdd>(result, sum);
  set_flag(PIPE_FIX, PIPE_S, EVENT_ID0);  // The task must not end before its store has.
  wait_flag(PIPE_FIX, PIPE_S, EVENT_ID0);
}
