#pragma once

#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

struct ConvertLoops {
  // One side is Float32 and the other a floating type or Int32, or one is Int32 and the other a narrower
  // integer. Floats saturate and integers wrap. Int32 to Float32 ignores `round`.
  void (*convert)(Plane to, Type to_type, Plane from, Type from_type, pto::RoundMode round, int rows,
                  int cols);
};

}  // namespace tilestitch::tiles
