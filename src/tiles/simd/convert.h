#pragma once

#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

// A type of 8 or 4 bits, as tables.
struct SmallFormat {
  // A float's exponent and first three bits of fraction tell all of its magnitudes apart.
  static constexpr int kKeyShift = 20;
  static constexpr int kKeys = 1 << 11;

  float values[256];     // By code. Of 4 bits, the high ones do not matter.
  float spacings[256];   // Between its values, by a float's exponent.
  int32_t codes[kKeys];  // By the key of a magnitude that it holds, or that is too large, or NaN.
  float largest;
  int32_t sign_bit;
  bool has_negative_zero;
};

struct Encoding {
  const SmallFormat* format;
  pto::RoundMode round;
  bool saturates;   // Also infinities.
  int32_t nan = 0;  // The code that NaN then becomes.
};

struct ConvertLoops {
  // One side is Float32 and the other a floating type or Int32, or one is Int32 and the other a narrower
  // integer. Floats saturate and integers wrap. Int32 to Float32 ignores `round`.
  void (*convert)(Plane to, Type to_type, Plane from, Type from_type, pto::RoundMode round, int rows,
                  int cols);

  // Floats to the codes of a small float, each in 32 bits.
  void (*encode)(Plane to, Plane from, Encoding encoding, int rows, int cols);

  // Floats to Float16 or BFloat16. Infinities saturate too, and NaN becomes zero.
  void (*saturate)(Plane to, Type to_type, Plane from, pto::RoundMode round, int rows, int cols);
};

}  // namespace tilestitch::tiles
