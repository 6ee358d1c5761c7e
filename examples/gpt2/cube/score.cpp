// scores[head] = queries @ keys.T, with the keys found through the page table. One block for each head.
#include "cube.h"

TILESTITCH_KERNEL(ts::In<float> queries, ts::In<float> keys, ts::In<int32_t> pages, ts::Out<float> scores) {
  const int64_t head = ts::block_index(), rows = scores.shape(1), length = scores.shape(2);
  Matrix head_queries(queries.data() + head * kHeadSize, {rows, kHeadSize}, {queries.stride(0)});

  for (int64_t token = 0; token < length; token += kPage) {
    const int64_t count = piece(token, length, kPage);
    __gm__ float* const page = keys.data() + pages.data()[token / kPage] * keys.stride(0);
    Transposed head_keys(page + head * kHeadSize, {kHeadSize, count}, {keys.stride(1)});
    Matrix result(scores.data() + head * scores.stride(0) + token, {rows, count}, {scores.stride(1)});
    Sum sum(rows, count);
    TASSIGN(sum, 0);

    Operands step(head_queries, head_keys);
    order<PIPE_FIX, PIPE_M>();  // The last page's scores may still be leaving Acc.
    TMATMUL(sum, step.left, step.right);
    order<PIPE_M, PIPE_FIX>();
    TSTORE(result, sum);
  }
  order<PIPE_FIX, PIPE_S>();
}
