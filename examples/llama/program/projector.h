// Linear layers, with weights of either kind.
#pragma once

#include "program/blocks.h"
#include "program/model.h"

// Activations, ready for any number of linear layers.
class Projector {
 public:
  Projector(ts::Graph& g, const ts::Tensor<Element>& x) : g_(g), x_(x), rows_(x.shape(0)) {
    if (!int8) return;
    digits_ = g.temp<int8_t>({2 * rows_, x.shape(1)});
    scales_ = g.temp<float>({1, rows_});
    on_vectors(g, "quantize", bands_of(x))(x, highs(digits_), lows(digits_), scales_);
  }

  // y = x @ weights.T + bias.
  void store(const Linear& layer, const ts::Tensor<float>& y) const {
    project(layer, y, "linear", "dequantize");
  }

  // y += the same.
  void add(const Linear& layer, const ts::Tensor<float>& y) const {
    project(layer, y, "linear_add", "dequantize_add");
  }

  ts::Tensor<float> operator()(const Linear& layer) const {
    auto y = g_.temp<float>({rows_, layer.weights.shape(0)});
    store(layer, y);
    return y;
  }

 private:
  template <class T>
  ts::Tensor<T> highs(const ts::Tensor<T>& both) const {
    return both.slice(0, 0, rows_);
  }

  template <class T>
  ts::Tensor<T> lows(const ts::Tensor<T>& both) const {
    return both.slice(0, rows_, 2 * rows_);
  }

  // As linear.h cuts y.
  template <class T>
  int64_t tiles_of(const ts::Tensor<T>& y) const {
    if (y.shape(0) > kFewRows) return tiles_with<ManyRows<Weight>>(y);
    return x_.shape(1) <= width ? tiles_with<FewRows<Weight, width>>(y)
                                : tiles_with<FewRows<Weight, inner>>(y);
  }

  template <class Tiling, class T>
  static int64_t tiles_with(const ts::Tensor<T>& y) {
    return pieces(y.shape(0), Tiling::kRows) * 2 * pieces(y.shape(1), 2 * Tiling::kCols);
  }

  void project(const Linear& layer, const ts::Tensor<float>& y, const char* linear,
               const char* dequantize) const {
    if (int8) {
      auto sums = g_.temp<int32_t>({2 * rows_, y.shape(1)});
      on_cubes(g_, "linear_int8", tiles_of(sums))(digits_, layer.weights, sums);
      on_vectors(g_, dequantize, pieces_of(y))(highs(sums), lows(sums), scales_, layer.scales, y);
    } else {
      on_cubes(g_, linear, tiles_of(y))(x_, layer.weights, y);
    }
    if (layer.bias) on_vectors(g_, "add_bias", pieces_of(y))(*layer.bias, y);
  }

  ts::Graph& g_;
  ts::Tensor<Element> x_;
  int64_t rows_;
  ts::Tensor<int8_t> digits_;  // For int8 weights: see digits.h.
  ts::Tensor<float> scales_;
};
