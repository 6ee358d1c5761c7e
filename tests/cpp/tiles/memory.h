// Operands in global memory and in the Mat buffer.
#pragma once

#include "tiles/conformance.h"

namespace conformance {

template <class T, Layout kLayout = Layout::ND>
using Global = GlobalTensor<T, Shape<1, 1, 1>, Stride<>, kLayout>;

template <class T, Layout kLayout = Layout::ND>
using Tensor = GlobalTensor<T, Shape<>, Stride<>, kLayout>;

// A matrix in global memory, with gaps between its rows (ND) or its columns (DN).
template <class T, Layout kLayout = Layout::ND>
struct Memory {
  explicit Memory(const Grid& grid)
      : rows(grid.rows),
        cols(grid.cols),
        row_stride(kLayout == Layout::ND ? cols + 3 : 1),
        col_stride(kLayout == Layout::ND ? 1 : rows + 3),
        elements((rows - 1) * row_stride + (cols - 1) * col_stride + 1, T(99)) {
    for (int i = 0; i < rows * cols; ++i)
      elements[i / cols * row_stride + i % cols * col_stride] = T(grid.values[i]);
  }

  Global<T, kLayout>& view() {
    return tensor = {elements.data(), {rows, cols}, {0, 0, 0, row_stride, col_stride}};
  }
  Grid grid() const {
    return {rows, cols,
            [&](int r, int c) { return static_cast<double>(elements[r * row_stride + c * col_stride]); }};
  }

  int rows, cols, row_stride, col_stride;
  std::vector<T> elements;
  Global<T, kLayout> tensor;
};

template <class T, int kRows, int kCols>
using MatNZ = Tile<TileType::Mat, T, kRows, kCols, BLayout::ColMajor, DYNAMIC, DYNAMIC, SLayout::RowMajor>;
template <class T, int kRows, int kCols>
using MatZN = Tile<TileType::Mat, T, kRows, kCols, BLayout::RowMajor, DYNAMIC, DYNAMIC, SLayout::ColMajor>;

// Element i is i, so that a result shows where it came from.
inline std::vector<float> counting(int count = 4096) {
  std::vector<float> elements(count);
  for (int i = 0; i < count; ++i) elements[i] = static_cast<float>(i);
  return elements;
}

inline Grid grid_at(const float* data, int rows, int cols) {
  return {rows, cols, [=](int r, int c) { return data[r * cols + c]; }};
}

inline Grid zeros(int rows, int cols) {
  return {rows, cols, [](int, int) { return 0; }};
}

}  // namespace conformance
