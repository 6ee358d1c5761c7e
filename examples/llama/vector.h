// What the vector kernels share.
#pragma once

#include "element.h"
#include "kernel.h"

template <class T, int kRows, int kCols>
using Vec = Tile<TileType::Vec, T, kRows, kCols, BLayout::RowMajor, DYNAMIC, DYNAMIC>;

// One number for each of up to kRows rows. Reductions and expansions take a column, and arithmetic takes the
// same bytes as a row.
template <int kRows>
struct PerRow {
  static constexpr int kHeld = (kRows + 7) / 8 * 8;
  static constexpr int kBytes = kHeld * sizeof(float);

  AICORE PerRow(int64_t address, int64_t rows) : column(rows), row(1, rows) {
    TASSIGN(column, address);
    TASSIGN(row, address);
  }

  Tile<TileType::Vec, float, kHeld, 1, BLayout::ColMajor, DYNAMIC, 1> column;
  Vec<float, 1, kHeld> row;
};

// Steps that load, compute and store, each in one of two slots. A step's loads overlap the work of the last.
class Steps {
 public:
  AICORE explicit Steps(int slot_bytes) : slot_bytes_(slot_bytes) {}

  // Begins a step, and gives the address of its slot.
  AICORE int load() const {
    ring_.acquire();
    return ring_.slot() * slot_bytes_;
  }

  AICORE void compute() const {
    order<PIPE_MTE2, PIPE_V>(ring_.slot());
    pipe_barrier(PIPE_V);  // The last step may still be using tiles outside its slot.
  }

  AICORE void store() const { order<PIPE_V, PIPE_MTE3>(ring_.slot()); }

  AICORE void next() { ring_.release(); }

  AICORE void finish() const {
    ring_.finish();
    order<PIPE_MTE3, PIPE_S>();
  }

 private:
  Ring<PIPE_MTE2, PIPE_MTE3> ring_;
  int slot_bytes_;
};

template <class T>
using Chunk = Vec<T, kBand, kChunk>;
constexpr int kChunkBytes = kBand * kChunk * sizeof(float);

// One of the pieces of kBand x kChunk that cover a matrix.
struct Piece {
  template <class Tensor>
  AICORE static int64_t count(Tensor matrix) {
    return pieces(matrix.shape(0), kBand) * pieces(matrix.shape(1), kChunk);
  }

  template <class Tensor>
  AICORE Piece(Tensor matrix, int64_t number)
      : row(number / pieces(matrix.shape(1), kChunk) * kBand),
        col(number % pieces(matrix.shape(1), kChunk) * kChunk),
        rows(smaller(matrix.shape(0) - row, kBand)),
        cols(smaller(matrix.shape(1) - col, kChunk)) {}

  template <class Tensor>
  AICORE auto of(Tensor matrix) const {
    return window(matrix, row, col, rows, cols);
  }

  template <class T>
  AICORE Chunk<T> tile(int64_t address) const {
    return place<Chunk<T>>(address, rows, cols);
  }

  int64_t row, col, rows, cols;
};

// TLOAD and TSTORE take only tensors that have a name.
template <class OnChip, class T>
AICORE void load(OnChip& tile, Matrix<T> from) {
  TLOAD(tile, from);
}

template <AtomicType kStore = AtomicType::AtomicNone, class OnChip, class T>
AICORE void store(Matrix<T> to, OnChip& tile) {
  TSTORE<OnChip, Matrix<T>, kStore>(to, tile);
}

template <class To, class From>
AICORE void convert(To& to, From& from) {
  if constexpr (std::is_same_v<typename To::DType, typename From::DType>) {
    TMULS(to, from, 1.0F);  // From float to float, TCVT would round to whole numbers.
  } else if constexpr (sizeof(typename To::DType) > sizeof(typename From::DType)) {
    TCVT(to, from, RoundMode::CAST_NONE);
  } else {
    TCVT(to, from, RoundMode::CAST_RINT);
  }
}
