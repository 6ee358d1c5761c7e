// A head's columns of `mixed` = weights[head] @ values, page by page. One block for each head.
#include "cube.h"

TILESTITCH_KERNEL(ts::In<float> weights, ts::In<float> values, ts::In<int32_t> pages, ts::Out<float> mixed) {
  const int64_t head = ts::block_index(), rows = weights.shape(1), length = weights.shape(2);
  Sum sum(rows, kHeadSize);
  TASSIGN(sum, 0);

  for (int64_t token = 0; token < length; token += kPage) {
    const int64_t count = piece(token, length, kPage);
    __gm__ float* const page = values.data() + pages.data()[token / kPage] * values.stride(0);
    Matrix head_weights(weights.data() + head * weights.stride(0) + token, {rows, count},
                        {weights.stride(1)});
    Matrix head_values(page + head * kHeadSize, {count, kHeadSize}, {values.stride(1)});
    Operands step(head_weights, head_values);
    if (token == 0) {
      TMATMUL(sum, step.left, step.right);
    } else {
      TMATMUL_ACC(sum, sum, step.left, step.right);
    }
  }
  order<PIPE_M, PIPE_FIX>();
  Matrix result(mixed.data() + head * kHeadSize, {rows, kHeadSize}, {mixed.stride(0)});
  TSTORE(result, sum);
  order<PIPE_FIX, PIPE_S>();
}
