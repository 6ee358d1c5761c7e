// y = x / sqrt(mean(x^2) + epsilon) * gain, for rows of kWidth. The blocks divide the rows.
#pragma once

#include "vector.h"

TILESTITCH_CONSTANT(float, epsilon, 1e-5F);

template <int kWidth, class Source, template <class> class Role, class Result>
AICORE void rms_norm(Source x, ts::In<Element> gain, Role<Result> y) {
  constexpr int kCols = round_up(kWidth, 16), kRows = smaller(kMostWidth / kCols, 32);
  constexpr int kSpareCols = round_up(kCols / 2, 64);
  using Band = Vec<float, kRows, kCols>;
  constexpr int kBandBytes = kRows * kCols * sizeof(float);
  // The addresses of what lies after the two slots, each of two bands.
  constexpr int kGain = 4 * kBandBytes;
  constexpr int kRoot = kGain + kCols * sizeof(float);
  constexpr int kSpare = kRoot + PerRow<kRows>::kBytes;

  auto stored_gain = place<Vec<Element, 1, kCols>>(kBandBytes, 1, kWidth);
  auto wide_gain = place<Vec<float, 1, kCols>>(kGain, 1, kWidth);
  load(stored_gain, Matrix<Element>(gain.data(), {1, kWidth}, {kWidth}));
  order<PIPE_MTE2, PIPE_V>(/*event=*/2);  // The steps have the first two.
  convert(wide_gain, stored_gain);

  const Range mine = share(x.shape(0));
  Steps steps(2 * kBandBytes);
  for (int64_t row = mine.begin; row < mine.end; row += kRows, steps.next()) {
    const int64_t rows = smaller(mine.end - row, kRows);
    const int slot = steps.load();
    auto band = place<Band>(slot, rows, kWidth), squares = place<Band>(slot + kBandBytes, rows, kWidth);
    auto result = place<Vec<Result, kRows, kCols>>(slot + kBandBytes, rows, kWidth);
    auto spare = place<Vec<float, kRows, kSpareCols>>(kSpare, rows, kSpareCols);
    PerRow<kRows> root(kRoot, rows);
    load(band, window(x, row, 0, rows, kWidth));

    steps.compute();
    TMUL(squares, band, band);
    pipe_barrier(PIPE_V);
    TROWSUM(root.column, squares, spare);
    pipe_barrier(PIPE_V);
    TMULS(root.row, root.row, 1.0F / kWidth);
    pipe_barrier(PIPE_V);
    TADDS(root.row, root.row, epsilon);
    pipe_barrier(PIPE_V);
    TSQRT(root.row, root.row);
    pipe_barrier(PIPE_V);
    TROWEXPANDDIV(band, band, root.column);
    pipe_barrier(PIPE_V);
    TCOLEXPANDMUL(band, band, wide_gain);
    pipe_barrier(PIPE_V);
    convert(result, band);

    steps.store();
    store(window(y, row, 0, rows, kWidth), result);
  }
  steps.finish();
}
