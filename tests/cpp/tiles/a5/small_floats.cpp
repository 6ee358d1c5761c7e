// TCVT to and from the 8-bit and 4-bit floats.
#include "tiles/small_floats.h"

namespace conformance {
namespace {

Magnitudes e5m2_magnitudes() {
  Magnitudes all = minifloats(5, 2, 15);
  all[124] = INFINITY;
  all[125] = all[126] = all[127] = NAN;
  return all;
}

// In the order of the codes: subnormals, and then ever longer exponents, the positive before the negative.
Magnitudes hifloat8_magnitudes() {
  Magnitudes all = {0};
  const auto add = [&](int exponent, int steps) {
    for (int i = 0; i < steps; ++i) all.push_back(std::ldexp(1 + double(i) / steps, exponent));
  };
  for (int exponent = -22; exponent < -15; ++exponent) add(exponent, 1);
  add(0, 8);
  for (const int first : {1, 2, 4, 8}) {
    for (int i = 0; i < first; ++i) add(first + i, std::min(8, 16 / first));
    for (int i = 0; i < first; ++i) add(-first - i, std::min(8, 16 / first));
  }
  all[0x6f] = INFINITY;
  return all;
}

// Each value, the ties above it, their neighbours, and what is too large or too small.
Grid inputs_for(const Magnitudes& all) {
  const double factors[] = {1, 1.03125, 1.0625, 1.0703125, 1.125, 1.1171875, 1.25, 1.5, 0.5, 0.49, 900, 1e-9};
  return {24, 64, [&](int r, int c) { return all[(64 * r + c) % all.size()] * factors[r / 2] * (c % 3 != 0 ? 1 : -1); }};
}

template <class Small, class Wide>
void both_ways(const Magnitudes& all) {
  constexpr bool kTapered = std::is_same_v<Small, hifloat8_t>;
  const int sign = static_cast<int>(all.size());
  const int bits = sign == 8 ? 4 : 8;
  const auto wide = make<Vec<Wide>>(0, inputs_for(all));
  const auto small = make<Vec<Small>>(1, 24, 64);
  const Grid values = get(wide);
  TCVT(small, wide, RoundMode::CAST_RINT);
  expect(__PRETTY_FUNCTION__, codes_at(small.data(), bits, 24, 64, 64), [&](int r, int c) {
    const int code = std::isnan(values(r, c)) ? 0 : nearest_code(all, values(r, c), kTapered);
    return kTapered && code == sign ? 0 : code;
  });

  for (int i = 0; i < 24 * 64; ++i) small.data()[i].bits = static_cast<uint8_t>(i);
  const Grid codes = codes_at(small.data(), bits, 24, 64, 64);
  TCVT(wide, small, RoundMode::CAST_NONE);
  expect(__PRETTY_FUNCTION__, get(wide), [&](int r, int c) {
    const int code = static_cast<int>(codes(r, c));
    if (kTapered && code == sign) return double{NAN};
    return code < sign ? all[code] : -all[code - sign];
  });
}

void ragged_rows_of_four_bits() {
  const auto wide = make<Vec<bfloat16_t>>(0, Grid(2, 5, [](int /*r*/, int c) { return c % 2 == 0 ? 2.9 : -2.1; }));
  const auto small = make<Vec<float4_e2m1x2_t>>(1, 2, 5);
  TCVT(small, wide, RoundMode::CAST_FLOOR);
  expect("TCVT down to 4 bits", codes_at(small.data(), 4, 3, 64, 64), [](int r, int c) {
    if (r == 2) return 15;
    return c >= 4 ? 0 : c % 2 == 0 ? 4 : 8 + 5;
  });
}

const Cases kCases([] {
  both_ways<float8_e4m3_t, float>(e4m3_magnitudes());
  both_ways<float8_e5m2_t, float>(e5m2_magnitudes());
  both_ways<hifloat8_t, float>(hifloat8_magnitudes());
  both_ways<float4_e2m1x2_t, bfloat16_t>(minifloats(2, 1, 1));
  both_ways<float4_e1m2x2_t, bfloat16_t>(minifloats(1, 2, 1));
  ragged_rows_of_four_bits();
});

}  // namespace
}  // namespace conformance
