#pragma once

#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

struct ArithmeticLoops {
  // These return false, having done nothing, for what they have no loop for. All take Float32 and Int32.
  bool (*apply)(Op op, Type type, Plane to, Source a, Source b, int rows, int cols);
  // The last row first.
  bool (*apply_backwards)(Op op, Type type, Plane to, Source a, Source b, int rows, int cols);
  bool (*reduce_rows)(Op op, Type type, void* results, Plane from, int rows, int cols);
  bool (*compare)(pto::CmpMode mode, Type type, Plane mask, Source a, Source b, int rows, int cols);
  void (*select_words)(Plane to, Plane mask, Source a, Source b, int rows, int cols);

  // Row by row, with Add, Mul, Max or Min. It overwrites up to 64 bytes after the results.
  void (*reduce_float_columns)(Op op, uint8_t* results, Plane from, int rows, int cols);
};

}  // namespace tilestitch::tiles
