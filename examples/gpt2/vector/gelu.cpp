// GPT-2's activation, in place: x / (1 + exp(-2 sqrt(2 / pi) (x + 0.044715 x^3))). One block for each row.
#include "kernel.h"

TILESTITCH_KERNEL(ts::InOut<float> x) {
  constexpr float kSlope = -1.5957691216F;  // -2 sqrt(2 / pi)
  Matrix row(x.data() + ts::block_index() * x.stride(0), {1, inner}, {x.stride(0)});
  Vec<1, inner> value(1, inner), gate(1, inner);
  TASSIGN(value, 0);
  TASSIGN(gate, inner * sizeof(float));

  TLOAD(value, row);
  order<PIPE_MTE2, PIPE_V>();
  TMUL(gate, value, value);
  pipe_barrier(PIPE_V);
  TMULS(gate, gate, 0.044715F * kSlope);
  pipe_barrier(PIPE_V);
  TADDS(gate, gate, kSlope);
  pipe_barrier(PIPE_V);
  TMUL(gate, gate, value);
  pipe_barrier(PIPE_V);
  TEXP(gate, gate);
  pipe_barrier(PIPE_V);
  TADDS(gate, gate, 1.0F);
  pipe_barrier(PIPE_V);
  TDIV(value, value, gate);
  order<PIPE_V, PIPE_MTE3>();
  TSTORE(row, value);
  order<PIPE_MTE3, PIPE_S>();
}
