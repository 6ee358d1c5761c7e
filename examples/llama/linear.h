// x @ weights.T, for weights of outputs x inputs, as a checkpoint has them.
#pragma once

#include "cube.h"
#include "tiling.h"

// The size of `count` pieces that are as alike as whole boxes let them be.
AICORE inline int64_t even_piece(int64_t total, int64_t count, int64_t box) {
  return round_up(pieces(total, count), box);
}

// Each block takes its share of the tiles of y. Cores come in pairs, and so do the panels of columns.
template <class Tiling, AtomicType kStore, class T, class Result>
AICORE void linear_tiles(ts::In<T> x, ts::In<T> weights, Result y) {
  const int64_t height = x.shape(0), inputs = x.shape(1), outputs = weights.shape(0);
  const int64_t band = even_piece(height, pieces(height, Tiling::kRows), 16);
  const int64_t step = even_piece(inputs, pieces(inputs, Tiling::kDepth), 64 / sizeof(T));
  const int64_t panel = even_piece(outputs, 2 * pieces(outputs, 2 * Tiling::kCols), 16);
  const int64_t panels = pieces(outputs, panel);
  const Range tiles = share(pieces(height, band) * panels);
  Cube<T, Tiling::kRows, Tiling::kCols, Tiling::kDepth> cube;

  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    const int64_t row = tile / panels * band, col = tile % panels * panel;
    const int64_t rows = smaller(height - row, band), cols = smaller(outputs - col, panel);
    for (int64_t k = 0; k < inputs; k += step) {
      const int64_t depth = smaller(inputs - k, step);
      auto a = window(x, row, k, rows, depth);
      Transposed<T> b(weights.data() + col * weights.stride(0) + k, {depth, cols}, {weights.stride(0)});
      cube.multiply(a, b);
    }
    auto result = window(y, row, col, rows, cols);
    cube.template store<kStore>(result);
  }
  cube.finish();
}

template <AtomicType kStore, class T, class Result>
AICORE void linear(ts::In<T> x, ts::In<T> weights, Result y) {
  if (x.shape(0) > kFewRows) {
    linear_tiles<ManyRows<T>, kStore>(x, weights, y);
  } else if (x.shape(1) <= width) {
    linear_tiles<FewRows<T, width>, kStore>(x, weights, y);
  } else {
    linear_tiles<FewRows<T, inner>, kStore>(x, weights, y);
  }
}
