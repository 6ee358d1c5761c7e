// What the comparisons of instructions with scalar references share.
#pragma once

#include <pto/pto-inst.hpp>

#include <cmath>
#include <functional>
#include <vector>

namespace conformance {

using namespace pto;

// The cases in a5/ and in a2a3/ are compiled for that chip. One in a5/ may also pass kOnA2A3 to an
// instruction.
inline constexpr ts::tiles::CallSite kOnA2A3 = {__FILE__, __LINE__, ts::ChipId::A2A3};

// A matrix of values, in no layout.
struct Grid {
  int rows, cols;
  std::vector<double> values;

  Grid(int rows, int cols, const std::function<double(int, int)>& value);
  double operator()(int r, int c) const { return values[r * cols + c]; }
};

// Seeded. Whole numbers from `low` to `high`, times `scale`.
Grid random_grid(int rows, int cols, int low, int high, double scale = 1);

// Counts a failure unless each value is within `relative` of the expected one. NaN equals NaN.
void expect(const char* what, const Grid& actual, const std::function<double(int, int)>& expected,
            double relative = 0);
void expect_failure(const char* message, const std::function<void()>& action);

// What a value becomes in a tile of T.
template <class T>
double as(double value) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<double>(static_cast<T>(static_cast<int64_t>(value)));
  return static_cast<double>(static_cast<T>(value));
}

// The offset of an element, by the layouts' definitions.
int offset_of(const ts::tiles::TileView& tile, int r, int c);

template <class TileT>
void put(const TileT& tile, const Grid& grid) {
  using T = typename TileT::DType;
  T* const data = tile.data();
  for (int r = 0; r < grid.rows; ++r) {
    for (int c = 0; c < grid.cols; ++c) data[offset_of(tile.view_, r, c)] = static_cast<T>(grid(r, c));
  }
}

template <class TileT>
Grid get(const TileT& tile, int rows, int cols) {
  const auto* const data = tile.data();
  return {rows, cols, [&](int r, int c) { return static_cast<double>(data[offset_of(tile.view_, r, c)]); }};
}

template <class TileT>
Grid get(const TileT& tile) {
  return get(tile, tile.GetValidRow(), tile.GetValidCol());
}

template <class T, int kRows = 32, int kCols = 64, BLayout kLayout = BLayout::RowMajor,
          PadValue kPad = PadValue::Null>
using Vec = Tile<TileType::Vec, T, kRows, kCols, kLayout, DYNAMIC, DYNAMIC, SLayout::NoneBox, 512, kPad>;

template <class T>
using Column = Vec<T, 32, 1, BLayout::ColMajor>;

// A tile in the given 32 KiB of its buffer, which are first filled with bytes that no result should show.
template <class TileT>
TileT make(int slot, int rows, int cols) {
  TileT tile(rows, cols);
  TASSIGN(tile, slot << 15);
  __builtin_memset(static_cast<void*>(tile.data()), 0xff, sizeof(typename TileT::DType) * TileT::Numel);
  return tile;
}

template <class TileT>
TileT make(int slot, const Grid& grid) {
  const auto tile = make<TileT>(slot, grid.rows, grid.cols);
  put(tile, grid);
  return tile;
}

struct Extent {
  int rows, cols;
};

// Valid regions of a 32 x 64 tile: whole, ragged either way, and less than any vector.
inline constexpr Extent kExtents[] = {{32, 64}, {7, 37}, {9, 64}, {3, 1}};

// Each file of cases defines one of these, which has them run on every instruction set.
struct Cases {
  explicit Cases(void (*run)());
};

}  // namespace conformance
