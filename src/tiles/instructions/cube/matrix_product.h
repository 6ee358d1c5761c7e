// A product of operands in any layout, a panel of the right one at a time.
#pragma once

#include <optional>

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// c = a b, plus c if `accumulates`, or else plus `bias` if there is one. The operands are both Float32,
// Float16, BFloat16 or Int8. c is blocks of 16 columns, and the last of them is written whole.
struct MatrixProduct {
  Plane c;
  Factor a, b;
  std::optional<int64_t> a_move;  // The move that brought a. Its products share one packed form.
  const uint8_t* bias = nullptr;
  int m, k, n;
  bool accumulates = false;
};

// The sizes and layouts do not change the order of a sum of floats. Uses the areas from Third on.
void multiply(const MatrixProduct& product);

}  // namespace tilestitch::tiles
