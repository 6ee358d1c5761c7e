// The 8-bit and 4-bit floats, by their definitions.
#pragma once

#include <algorithm>

#include "tiles/conformance.h"

namespace conformance {

// The magnitudes of a format's codes without their sign. A code that is no number has NaN.
using Magnitudes = std::vector<double>;

inline Magnitudes minifloats(int exponent_bits, int fraction_bits, int bias) {
  Magnitudes all;
  const int steps = 1 << fraction_bits;
  for (int exponent = 0; exponent < 1 << exponent_bits; ++exponent) {
    for (int i = 0; i < steps; ++i) {
      all.push_back(std::ldexp(double(i) / steps + (exponent > 0 ? 1 : 0), std::max(exponent, 1) - bias));
    }
  }
  return all;
}

inline Magnitudes e4m3_magnitudes() {
  Magnitudes all = minifloats(4, 3, 7);
  all.back() = NAN;
  return all;
}

// The code of the nearest finite value, with its sign.
inline int nearest_code(const Magnitudes& all, double x, bool ties_away = false) {
  const double magnitude = std::min(std::fabs(x), 1e6);
  int best = 0;
  for (int code = 1; code < int(all.size()); ++code) {
    const double gain = std::fabs(all[best] - magnitude) - std::fabs(all[code] - magnitude);
    if (gain > 0 || (gain == 0 && (ties_away ? all[code] > all[best] : code % 2 == 0))) best = code;
  }
  return best + (std::signbit(x) ? int(all.size()) : 0);
}

// The codes of 4 or 8 bits from `data` on, in rows that are `pitch` codes apart.
inline Grid codes_at(const void* data, int bits, int rows, int cols, int pitch) {
  return {rows, cols, [=](int r, int c) {
            const int bit = (r * pitch + c) * bits;
            return static_cast<const uint8_t*>(data)[bit / 8] >> bit % 8 & ((1 << bits) - 1);
          }};
}

}  // namespace conformance
