// Compares tiles with formulas. The element type is chosen at run time and a formula is a plain function,
// since a template for each type, or a closure for each formula, takes seconds to compile.
#pragma once

#include "tiles/conformance.h"

namespace conformance {

struct Number {
  ts::tiles::Type type;
  bool is_integer, is_signed;
  double (*nearest)(double value);
  double (*get)(const void* data, int index);
  void (*put)(void* data, int index, double value);
};

template <class T>
inline const Number kNumber = {
    ts::tiles::kTypeOf<T>,
    std::is_integral_v<T>,
    !std::is_unsigned_v<T>,
    as<T>,
    [](const void* data, int index) { return static_cast<double>(static_cast<const T*>(data)[index]); },
    [](void* data, int index, double value) { static_cast<T*>(data)[index] = static_cast<T>(value); }};

// The element type of the tiles below, and the values that the formulas speak of.
inline Number number;
inline Grid A(0, 0, {}), B(0, 0, {}), V(0, 0, {});

// A tile of `number`. To the compiler it is a TileT, so that one instantiation of an instruction serves all
// types.
template <class TileT = Vec<float>>
TileT tile_of(int slot, int rows, int cols) {
  auto tile = make<TileT>(slot, rows, cols);
  __builtin_memset(tile.view_.data, 0xff, 1 << 15);
  tile.view_.type = number.type;
  return tile;
}

template <class TileT = Vec<float>>
TileT tile_of(int slot, const Grid& grid) {
  const auto tile = tile_of<TileT>(slot, grid.rows, grid.cols);
  for (int i = 0; i < grid.rows * grid.cols; ++i)
    number.put(tile.view_.data, offset_of(tile.view_, i / grid.cols, i % grid.cols), grid.values[i]);
  return tile;
}

inline Grid values_of(const ts::tiles::TileView& tile, int rows, int cols) {
  return {rows, cols, [&](int r, int c) { return number.get(tile.data, offset_of(tile, r, c)); }};
}

using Formula = double (*)(int r, int c, double x, double y);

inline void expect_formula(const char* what, const ts::tiles::TileView& tile, Formula formula,
                           double relative = 0) {
  const auto at = [](const Grid& grid, int r, int c) {
    return r < grid.rows && c < grid.cols ? grid(r, c) : NAN;
  };
  expect(
      what, values_of(tile, tile.valid_rows, tile.valid_cols),
      [&](int r, int c) {
        const double value = formula(r, c, at(A, r, c), at(B, r, c));
        return relative == 0 || std::isinf(number.nearest(value)) ? number.nearest(value) : value;
      },
      relative);
}

// In x = A(r, c) and y = B(r, c).
#define FORMULA(...)                                                            \
  []([[maybe_unused]] int r, [[maybe_unused]] int c, [[maybe_unused]] double x, \
     [[maybe_unused]] double y) -> double { return __VA_ARGS__; }

// Runs the instruction, then compares the valid region of a tile with the formula.
#define CASE_IN(tile, instruction, ...) \
  instruction;                          \
  expect_formula(#instruction, (tile).view_, FORMULA(__VA_ARGS__))
#define CASE(instruction, ...) CASE_IN(d, instruction, __VA_ARGS__)

// The sum of `count` values, a power of two, as a tree of rounded additions. Those beyond `values` are zero.
inline double tree_sum(const std::vector<double>& values, size_t first, size_t count) {
  if (count == 1) return first < values.size() ? values[first] : 0;
  return number.nearest(tree_sum(values, first, count / 2) + tree_sum(values, first + count / 2, count / 2));
}

inline std::vector<double> row_of(const Grid& grid, int r) {
  return {grid.values.begin() + r * grid.cols, grid.values.begin() + (r + 1) * grid.cols};
}

}  // namespace conformance
