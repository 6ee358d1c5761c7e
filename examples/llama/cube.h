// The cube's pipeline: memory to Mat, Mat to Left and Right, products into Acc, and Acc to memory.
#pragma once

#include "kernel.h"

// The transpose of a matrix in memory, made as Transposed<T>(first, {rows, columns}, {column stride}).
template <class T>
using Transposed = GlobalTensor<T, Extents, Stride<1, 1, 1, 1, DYNAMIC>, Layout::DN>;

// Sums of products of at most kRows x kDepth by kDepth x kCols. The four stages overlap: Mat and Acc have two
// slots, and so have Left and Right if two steps fit in them.
template <class T, int kRows, int kCols, int kDepth>
class Cube {
 public:
  // Adds a @ b to the sum. An `a` that begins where the last one did is taken to be the same, and stays put.
  template <class B>
  AICORE void multiply(Matrix<T>& a, B& b) {
    const int64_t rows = a.GetShape(3), depth = a.GetShape(4), cols = b.GetShape(4);
    const bool is_new = a.data() != last_a_;
    last_a_ = a.data();
    a_loads_ += is_new;
    auto a_staged = place<Staged<kRows, kDepth, true>>(a_loads_ % 2 * kLeftBytes, rows, depth);
    auto b_staged = place<Staged<kDepth, kCols, B::layout == Layout::ND>>(
        2 * kLeftBytes + staging_.slot() * kRightBytes, depth, cols);
    auto left = place<Left>(a_loads_ % kOperandSlots * kLeftBytes, rows, depth);
    auto right = place<Right>(operands_.slot() * kRightBytes, depth, cols);
    auto sum = place<Sum>(sums_.slot() * kSumBytes, rows, cols);

    staging_.acquire();
    if (is_new) TLOAD(a_staged, a);
    TLOAD(b_staged, b);
    staging_.publish();

    operands_.acquire();
    if (is_new) TMOV(left, a_staged);
    TMOV(right, b_staged);
    staging_.release();
    operands_.publish();

    if (has_sum_) {
      if (pieces(rows, 16) * pieces(cols, 16) < kSelfOrderingBoxes) pipe_barrier(PIPE_M);
      TMATMUL_ACC(sum, sum, left, right);
    } else {
      sums_.acquire();
      TMATMUL(sum, left, right);
    }
    operands_.release();
    has_sum_ = true;
  }

  // Stores the sum, or adds it to memory, and begins another.
  template <AtomicType kStore = AtomicType::AtomicNone, class Result>
  AICORE void store(Matrix<Result>& result) {
    auto sum = place<Sum>(sums_.slot() * kSumBytes, result.GetShape(3), result.GetShape(4));
    sums_.publish();
    TSTORE<Sum, Matrix<Result>, kStore>(result, sum);
    sums_.release();
    has_sum_ = false;
  }

  AICORE void finish() const {
    staging_.finish();
    operands_.finish();
    sums_.finish();
    order<PIPE_FIX, PIPE_S>();
  }

 private:
  using Total = std::conditional_t<std::is_same_v<T, int8_t>, int32_t, float>;

  static constexpr int kLeftBytes = kRows * kDepth * sizeof(T), kRightBytes = kDepth * kCols * sizeof(T);
  static constexpr int kSumBytes = kRows * kCols * sizeof(Total);
  static constexpr int kOperandSlots = kLeftBytes <= 32 * 1024 && kRightBytes <= 32 * 1024 ? 2 : 1;
  static constexpr int kSelfOrderingBoxes = 10;  // A smaller product may be overtaken by the next.

  template <int kHeight, int kWidth, bool kByRows>
  using Staged = Tile<TileType::Mat, T, kHeight, kWidth, kByRows ? BLayout::ColMajor : BLayout::RowMajor,
                      DYNAMIC, DYNAMIC, kByRows ? SLayout::RowMajor : SLayout::ColMajor>;
  using Left = TileLeftCompact<T, kRows, kDepth, DYNAMIC, DYNAMIC>;
  using Right = TileRightCompact<T, kDepth, kCols, DYNAMIC, DYNAMIC>;
  using Sum = TileAccCompact<Total, kRows, kCols, DYNAMIC, DYNAMIC>;

  Ring<PIPE_MTE2, PIPE_MTE1> staging_;
  Ring<PIPE_MTE1, PIPE_M, kOperandSlots> operands_;
  Ring<PIPE_M, PIPE_FIX> sums_;
  __gm__ T* last_a_ = nullptr;
  int a_loads_ = 0;
  bool has_sum_ = false;
};
