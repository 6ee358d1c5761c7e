// y = (x - mean) / deviation * norm[0] + norm[1], row by row. One block for each band of rows.
#include "kernel.h"

TILESTITCH_CONSTANT(float, epsilon, 1e-5F);

TILESTITCH_KERNEL(ts::In<float> x, ts::In<float> norm, ts::Out<float> y) {
  constexpr int kRowBytes = width * sizeof(float), kBandBytes = kBand * kRowBytes;
  const int64_t first = ts::block_index() * kBand, rows = piece(first, x.shape(0), kBand);
  Matrix x_band(x.data() + first * x.stride(0), {rows, width}, {x.stride(0)});
  Matrix y_band(y.data() + first * y.stride(0), {rows, width}, {y.stride(0)});
  Matrix gain_row(norm.data(), {1, width}, {width});
  Matrix bias_row(norm.data() + norm.stride(0), {1, width}, {width});
  Vec<kBand, width> band(rows, width), squares(rows, width), spare(rows, width);
  Vec<1, width> gain(1, width), bias(1, width);
  Column moment(rows);
  Vec<1, kBand> moment_row(1, rows);  // The same bytes: arithmetic takes only row-major tiles.
  TASSIGN(band, 0);
  TASSIGN(squares, kBandBytes);
  TASSIGN(spare, 2 * kBandBytes);
  TASSIGN(gain, 3 * kBandBytes);
  TASSIGN(bias, 3 * kBandBytes + kRowBytes);
  TASSIGN(moment, 3 * kBandBytes + 2 * kRowBytes);
  TRESHAPE(moment_row, moment);

  TLOAD(band, x_band);
  TLOAD(gain, gain_row);
  TLOAD(bias, bias_row);
  order<PIPE_MTE2, PIPE_V>();

  TROWSUM(moment, band, spare);
  pipe_barrier(PIPE_V);
  TMULS(moment_row, moment_row, 1.0F / width);
  pipe_barrier(PIPE_V);
  TROWEXPANDSUB(band, band, moment);
  pipe_barrier(PIPE_V);

  TMUL(squares, band, band);
  pipe_barrier(PIPE_V);
  TROWSUM(moment, squares, spare);
  pipe_barrier(PIPE_V);
  TMULS(moment_row, moment_row, 1.0F / width);
  pipe_barrier(PIPE_V);
  TADDS(moment_row, moment_row, epsilon);
  pipe_barrier(PIPE_V);
  TSQRT(moment_row, moment_row);
  pipe_barrier(PIPE_V);
  TROWEXPANDDIV(band, band, moment);
  pipe_barrier(PIPE_V);

  TCOLEXPANDMUL(band, band, gain);
  pipe_barrier(PIPE_V);
  TCOLEXPANDADD(band, band, bias);
  order<PIPE_V, PIPE_MTE3>();
  TSTORE(y_band, band);
  order<PIPE_MTE3, PIPE_S>();
}
