#pragma once

#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

// How floats are folded down their columns.
struct Folding {
  Type rounding;  // Of each step: Float32, Float16 or BFloat16.
  bool by_pairs;  // After the first row, two rows are folded with each other and then into the result.
};

struct ArithmeticLoops {
  // These return false, having done nothing, for what they have no loop for. They take Float32 and Int32.
  bool (*apply)(Op op, Type type, Plane to, Source a, Source b, int rows, int cols);
  bool (*reduce_rows)(Op op, Type type, void* results, Plane from, int rows, int cols);
  bool (*compare)(pto::CmpMode mode, Type type, Plane mask, Source a, Source b, int rows, int cols);
  // Of floats, with Add, Mul, Max or Min. It overwrites up to 64 bytes after the results.
  bool (*reduce_float_columns)(Op op, Folding folding, uint8_t* results, Plane from, int rows, int cols);

  void (*select_words)(Plane to, Plane mask, Source a, Source b, int rows, int cols);

  // Of floats: a * b + c, rounded once; and `cols` sums of two neighbours, which may replace them.
  void (*multiply_add)(Plane to, Source a, Source b, Source c, int rows, int cols);
  void (*add_pairs)(Plane to, Plane from, int rows, int cols);
};

}  // namespace tilestitch::tiles
