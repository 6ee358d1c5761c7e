// matrix[i, :] /= divisors[i]
#include "tiles.h"

TILESTITCH_KERNEL(ts::InOut<float> matrix, ts::In<float> divisors) {
  Global matrix_global = global(matrix), divisors_global = global(divisors);
  Block block(matrix.shape(0), matrix.shape(1));
  Row row(matrix.shape(0));
  Column column(matrix.shape(0));
  TASSIGN(block, 0);
  TASSIGN(row, kBlockBytes);
  TASSIGN(column, kBlockBytes);

  TLOAD(block, matrix_global);
  TLOAD(row, divisors_global);
  order<PIPE_MTE2, PIPE_V>();
  TROWEXPANDDIV(block, block, column);
  order<PIPE_V, PIPE_MTE3>();
  TSTORE(matrix_global, block);
  order<PIPE_MTE3, PIPE_S>();
}
