// One step of the online softmax. Turns a block of scores into exp(score - maximum), and brings each row's
// running maximum and sum up to date. Earlier blocks' weights are now too large by the factor `growth`.
#include "tiles.h"

TILESTITCH_KERNEL(ts::InOut<float> scores, ts::InOut<float> maximum, ts::InOut<float> sum,
                  ts::Out<float> growth, float scale, bool on_diagonal) {
  Global scores_global = global(scores), maximum_global = global(maximum);
  Global sum_global = global(sum), growth_global = global(growth);
  const int64_t rows = scores.shape(0), cols = scores.shape(1);
  Block block(rows, cols), spare(rows, cols);
  Row old_max(rows), old_sum(rows), new_max(rows), new_sum(rows), factor(rows);
  Column max_column(rows), sum_column(rows);
  TASSIGN(block, 0);
  TASSIGN(spare, kBlockBytes);
  TASSIGN(old_max, 2 * kBlockBytes);
  TASSIGN(old_sum, 2 * kBlockBytes + kRowBytes);
  TASSIGN(new_max, 2 * kBlockBytes + 2 * kRowBytes);
  TASSIGN(new_sum, 2 * kBlockBytes + 3 * kRowBytes);
  TASSIGN(factor, 2 * kBlockBytes + 4 * kRowBytes);
  TRESHAPE(max_column, new_max);
  TRESHAPE(sum_column, new_sum);

  TLOAD(block, scores_global);
  if (!on_diagonal) {
    TLOAD(old_max, maximum_global);
    TLOAD(old_sum, sum_global);
  }
  order<PIPE_MTE2, PIPE_V>();

  // On a2a3 a vector instruction may start before the one before it has ended, hence the barriers.
  TMULS(block, block, scale);
  if (on_diagonal) {
    TTRI<Block, /*upper*/ 1>(spare, cols - rows + 1);  // The last query sees the last key.
    pipe_barrier(PIPE_V);
    TAXPY(block, spare, -1e30F);
  }
  pipe_barrier(PIPE_V);
  TROWMAX(max_column, block, spare);
  pipe_barrier(PIPE_V);
  if (!on_diagonal) {
    TMAX(new_max, new_max, old_max);
    pipe_barrier(PIPE_V);
  }
  TROWEXPANDSUB(block, block, max_column);
  pipe_barrier(PIPE_V);
  TEXP(block, block);
  pipe_barrier(PIPE_V);
  TROWSUM(sum_column, block, spare);
  if (!on_diagonal) {
    TSUB(factor, new_max, old_max);
    pipe_barrier(PIPE_V);
    TEXP(factor, factor);
    pipe_barrier(PIPE_V);
    TDIV(old_sum, old_sum, factor);
    pipe_barrier(PIPE_V);
    TADD(new_sum, new_sum, old_sum);
  }
  order<PIPE_V, PIPE_MTE3>();

  TSTORE(scores_global, block);
  TSTORE(maximum_global, new_max);
  TSTORE(sum_global, new_sum);
  if (!on_diagonal) TSTORE(growth_global, factor);
  order<PIPE_MTE3, PIPE_S>();
}
