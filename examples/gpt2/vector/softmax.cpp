// The causal softmax of each row of scores, in place. The last row sees every token, and each row before it
// one fewer. One block for each band of rows of each head.
#include "kernel.h"

TILESTITCH_KERNEL(ts::InOut<float> scores) {
  constexpr int kColumns = (context + 7) / 8 * 8;  // A tile's row is a multiple of 32 bytes.
  constexpr int kBandBytes = kBand * kColumns * sizeof(float);
  const int64_t head = ts::block_index() % heads, first = ts::block_index() / heads * kBand;
  const int64_t rows = piece(first, scores.shape(1), kBand), length = scores.shape(2);
  const int64_t seen_by_first = length - scores.shape(1) + first + 1;
  Matrix rows_of_head(scores.data() + head * scores.stride(0) + first * scores.stride(1), {rows, length},
                      {scores.stride(1)});
  Vec<kBand, kColumns> band(rows, length), spare(rows, length);
  Column per_row(rows);
  TASSIGN(band, 0);
  TASSIGN(spare, kBandBytes);
  TASSIGN(per_row, 2 * kBandBytes);

  TLOAD(band, rows_of_head);
  TTRI<decltype(spare), /*upper*/ 1>(spare, seen_by_first);
  order<PIPE_MTE2, PIPE_V>();
  pipe_barrier(PIPE_V);
  TAXPY(band, spare, -1e30F);
  pipe_barrier(PIPE_V);
  TROWMAX(per_row, band, spare);
  pipe_barrier(PIPE_V);
  TROWEXPANDSUB(band, band, per_row);
  pipe_barrier(PIPE_V);
  TEXP(band, band);
  pipe_barrier(PIPE_V);
  TROWSUM(per_row, band, spare);
  pipe_barrier(PIPE_V);
  TROWEXPANDDIV(band, band, per_row);
  order<PIPE_V, PIPE_MTE3>();
  TSTORE(rows_of_head, band);
  order<PIPE_MTE3, PIPE_S>();
}
