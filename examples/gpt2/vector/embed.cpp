// x = word + position, for one token.
#include "kernel.h"

TILESTITCH_KERNEL(ts::In<float> word, ts::In<float> position, ts::Out<float> x) {
  Matrix word_row(word.data(), {1, width}, {width}), position_row(position.data(), {1, width}, {width});
  Matrix x_row(x.data(), {1, width}, {width});
  Vec<1, width> total(1, width), term(1, width);
  TASSIGN(total, 0);
  TASSIGN(term, width * sizeof(float));

  TLOAD(total, word_row);
  TLOAD(term, position_row);
  order<PIPE_MTE2, PIPE_V>();
  TADD(total, total, term);
  order<PIPE_V, PIPE_MTE3>();
  TSTORE(x_row, total);
  order<PIPE_MTE3, PIPE_S>();
}
