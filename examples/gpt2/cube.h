// Matrix products, a step of at most 128 x 128 x 128 at a time.
#pragma once

#include "kernel.h"

constexpr int kStep = 128;
constexpr int kStepBytes = kStep * kStep * sizeof(float);

// The transpose of a matrix in memory, made as Transposed(first element, {rows, columns}, {column stride}).
using Transposed = GlobalTensor<float, Matrix::Shape, Stride<1, 1, 1, 1, DYNAMIC>, Layout::DN>;

using Sum = TileAccCompact<float, kStep, kStep, DYNAMIC, DYNAMIC>;

// The two sides of a product, on their way from memory into the cube.
struct Operands {
  template <class B>
  AICORE Operands(Matrix& a, B& b) : left(a.GetShape(3), a.GetShape(4)), right(b.GetShape(3), b.GetShape(4)) {
    constexpr bool kByRows = B::layout == Layout::ND;
    Staged<true> a_staged(a.GetShape(3), a.GetShape(4));
    Staged<kByRows> b_staged(b.GetShape(3), b.GetShape(4));
    TASSIGN(a_staged, 0);
    TASSIGN(b_staged, kStepBytes);
    TASSIGN(left, 0);
    TASSIGN(right, 0);

    TLOAD(a_staged, a);
    TLOAD(b_staged, b);
    order<PIPE_MTE2, PIPE_MTE1>();
    order<PIPE_M, PIPE_MTE1>();  // The last product may still be reading Left and Right.
    TMOV(left, a_staged);
    TMOV(right, b_staged);
    order<PIPE_MTE1, PIPE_MTE2>();  // The next loads may run beside this product.
    order<PIPE_MTE1, PIPE_M>();
  }

  template <bool kByRows>
  using Staged = Tile<TileType::Mat, float, kStep, kStep, kByRows ? BLayout::ColMajor : BLayout::RowMajor,
                      DYNAMIC, DYNAMIC, kByRows ? SLayout::RowMajor : SLayout::ColMajor>;

  TileLeftCompact<float, kStep, kStep, DYNAMIC, DYNAMIC> left;
  TileRightCompact<float, kStep, kStep, DYNAMIC, DYNAMIC> right;
};

// Block n of a linear layer: columns 128 n and on of x @ weights + bias, stored in y or added to it.
// `panels` holds, for each block, its columns of the weights and below them its part of the bias.
template <AtomicType kStore, class Result>
AICORE void linear_panel(ts::In<float> x, ts::In<float> panels, Result y) {
  const int64_t first = ts::block_index() * kPanel;
  const int64_t rows = x.shape(0), depth = x.shape(1), cols = piece(first, y.shape(1), kPanel);
  __gm__ float* const panel = panels.data() + ts::block_index() * panels.stride(0);
  Tile<TileType::Mat, float, 1, kPanel> bias_staged;
  Tile<TileType::Bias, float, 1, kPanel> bias;
  Sum sum(rows, cols);
  TASSIGN(bias_staged, 2 * kStepBytes);
  TASSIGN(bias, 0);
  TASSIGN(sum, 0);

  Matrix bias_row(panel + depth * panels.stride(1), {1, kPanel}, {kPanel});
  TLOAD(bias_staged, bias_row);
  order<PIPE_MTE2, PIPE_MTE1>();
  TMOV(bias, bias_staged);
  for (int64_t k = 0; k < depth; k += kStep) {
    Matrix inputs(x.data() + k, {rows, piece(k, depth, kStep)}, {x.stride(0)});
    Matrix weights(panel + k * panels.stride(1), {piece(k, depth, kStep), cols}, {panels.stride(1)});
    Operands step(inputs, weights);
    if (k == 0) {
      TMATMUL_BIAS(sum, step.left, step.right, bias);
    } else {
      TMATMUL_ACC(sum, sum, step.left, step.right);
    }
  }
  order<PIPE_M, PIPE_FIX>();
  Matrix result(y.data() + first, {rows, cols}, {y.stride(0)});
  TSTORE<Sum, Matrix, kStore>(result, sum);
  order<PIPE_FIX, PIPE_S>();
}
