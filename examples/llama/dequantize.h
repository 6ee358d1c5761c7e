// Joins the products of the two digits, and applies the scales of the rows of x and of the weights, each of
// which is one row. The blocks divide the pieces.
#pragma once

#include "digits.h"
#include "vector.h"

template <AtomicType kStore, class Result>
AICORE void dequantize(ts::In<int32_t> highs, ts::In<int32_t> lows, ts::In<float> x_scales,
                       ts::In<float> weight_scales, Result y) {
  constexpr int kWeightScales = 2 * kChunkBytes, kRowScales = kWeightScales + kChunk * sizeof(float);
  const Range mine = share(Piece::count(y));
  Steps steps(kRowScales + PerRow<kBand>::kBytes);
  for (int64_t number = mine.begin; number < mine.end; ++number, steps.next()) {
    const Piece piece(y, number);
    const int slot = steps.load();
    auto high_sums = piece.tile<int32_t>(slot), low_sums = piece.tile<int32_t>(slot + kChunkBytes);
    auto total = piece.tile<float>(slot), low = piece.tile<float>(slot + kChunkBytes);
    auto by_column = place<Vec<float, 1, kChunk>>(slot + kWeightScales, 1, piece.cols);
    PerRow<kBand> by_row(slot + kRowScales, piece.rows);
    load(high_sums, piece.of(highs));
    load(low_sums, piece.of(lows));
    load(by_column, window(weight_scales, 0, piece.col, 1, piece.cols));
    load(by_row.row, window(x_scales, 0, piece.row, 1, piece.rows));

    steps.compute();
    TCVT(total, high_sums, RoundMode::CAST_RINT);
    TCVT(low, low_sums, RoundMode::CAST_RINT);
    pipe_barrier(PIPE_V);
    TAXPY(total, low, 1.0F / kBase);
    pipe_barrier(PIPE_V);
    TROWEXPANDMUL(total, total, by_row.column);
    pipe_barrier(PIPE_V);
    TCOLEXPANDMUL(total, total, by_column);

    steps.store();
    store<kStore>(piece.of(y), total);
  }
  steps.finish();
}
