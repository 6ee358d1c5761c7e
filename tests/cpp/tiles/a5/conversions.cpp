// TCVT.
#include <algorithm>
#include <limits>

#include "tiles/small_floats.h"

namespace conformance {
namespace {

double round_whole(double x, RoundMode mode) {
  const double below = std::floor(x);
  if (x == below || mode == RoundMode::CAST_FLOOR) return below;
  if (mode == RoundMode::CAST_CEIL) return below + 1;
  if (mode == RoundMode::CAST_TRUNC) return std::trunc(x);
  if (mode == RoundMode::CAST_ODD) return std::fmod(below, 2) != 0 ? below : below + 1;
  return mode == RoundMode::CAST_ROUND ? std::round(x) : std::nearbyint(x);
}

template <class T>
double converted(double x, RoundMode mode, bool saturates) {
  if constexpr (std::is_integral_v<T>) {
    if (std::isnan(x)) return 0;
    const double whole = round_whole(x, mode == RoundMode::CAST_NONE ? RoundMode::CAST_TRUNC : mode);
    if (!saturates) return as<T>(std::clamp<double>(whole, INT32_MIN, INT32_MAX));
    return std::clamp<double>(whole, std::numeric_limits<T>::min(),
                              static_cast<double>(std::numeric_limits<T>::max()));
  } else {
    constexpr bool kHalf = std::is_same_v<T, half>;
    constexpr double kLargest = kHalf ? 65504 : 0x1.fep127;
    if (saturates && sizeof(T) == 2) x = std::isnan(x) ? 0 : std::clamp(x, -kLargest, kLargest);
    if (!std::isfinite(x) || x == 0) return x;
    constexpr int kFraction = kHalf ? 10 : sizeof(T) == 2 ? 7 : 23;
    const double step = std::ldexp(1, std::max(std::ilogb(x), kHalf ? -14 : -126) - kFraction);
    const double result = round_whole(x / step, mode) * step;
    if (!kHalf || std::fabs(result) <= 65504) return result;
    const bool inward = mode == RoundMode::CAST_TRUNC || mode == RoundMode::CAST_ODD ||
                        mode == (x > 0 ? RoundMode::CAST_FLOOR : RoundMode::CAST_CEIL);
    return std::copysign(inward ? 65504 : INFINITY, x);
  }
}

// Few significant bits make ties common.
Grid awkward_values(bool whole, double limit) {
  const Grid digits = random_grid(9, 45, -4200, 4200), shifts = random_grid(9, 45, whole ? 0 : -28, 24);
  const double specials[] = {0,    INFINITY,   -INFINITY, NAN,       65520, 0.5,
                             -2.5, 0.49999997, 16777217,  -33554434, 257};
  return {9, 45, [&](int r, int c) {
            const double value =
                r == 0 && c < 11 ? specials[c] : std::ldexp(digits(r, c), int(shifts(r, c)) / (1 + r % 3));
            if (!whole) return value;
            return std::isfinite(value) ? std::fmod(std::trunc(value) + (r == 8 ? 1 : 0), limit) : 1;
          }};
}

template <class To, class From>
void conversion(bool may_wrap = false) {
  using enum RoundMode;
  Grid inputs = awkward_values(std::is_integral_v<From>, std::exp2(std::min<int>(8 * sizeof(From) - 1, 40)));
  if (std::is_unsigned_v<From>)
    inputs = Grid(9, 45, [old = inputs](int r, int c) { return 2 * std::fabs(old(r, c)); });
  const auto s = make<Vec<From>>(0, inputs);
  const auto d = make<Vec<To>>(1, 9, 45);
  const Grid values = get(s);
  for (const RoundMode mode :
       {CAST_NONE, CAST_RINT, CAST_ROUND, CAST_FLOOR, CAST_CEIL, CAST_TRUNC, CAST_ODD}) {
    if (mode == CAST_ODD && !(std::is_same_v<To, half> && std::is_same_v<From, float>)) continue;
    const auto check = [&](bool saturates) {
      expect(__PRETTY_FUNCTION__, get(d), [&](int r, int c) {
        if (!saturates && std::is_integral_v<From> && std::is_integral_v<To>) return as<To>(values(r, c));
        return converted<To>(values(r, c), mode, saturates);
      });
    };
    TCVT(d, s, mode, SaturationMode::ON);
    check(true);
    TCVT(d, s, mode);
    check(!may_wrap);
    if (std::is_integral_v<To>) continue;
    TCVT(d, s, mode, SaturationMode::OFF);
    check(false);
    TCVT(d, s, mode, SaturationMode::ON, kOnA2A3);
    check(false);
  }
}

void conversions() {
  conversion<half, float>();
  conversion<bfloat16_t, float>();
  conversion<int16_t, float>(true);
  conversion<int32_t, float>();
  conversion<int64_t, float>();
  conversion<float, half>();
  conversion<int8_t, half>(true);
  conversion<uint8_t, half>(true);
  conversion<int16_t, half>(true);
  conversion<int32_t, half>();
  conversion<float, bfloat16_t>();
  conversion<int32_t, bfloat16_t>();
  conversion<half, int8_t>();
  conversion<half, uint8_t>();
  conversion<half, int16_t>();
  conversion<float, int16_t>();
  conversion<float, int32_t>();
  conversion<half, bfloat16_t>();
  conversion<int16_t, int32_t>(true);
  conversion<int64_t, int32_t>();
  conversion<float, int64_t>();
  conversion<int32_t, int64_t>(true);

  const Grid values = random_grid(32, 64, -1000, 1000, 0.25);
  const auto wide = make<Vec<float>>(0, 32, 64);
  const auto narrow = make<Vec<half>>(0, values);
  TCVT(wide, narrow, RoundMode::CAST_NONE);
  expect("TCVT that widens in place", get(wide), values);
  TCVT(wide, wide, RoundMode::CAST_FLOOR);
  expect("TCVT from float to float", get(wide), [&](int r, int c) { return std::floor(values(r, c)); });
}

void modes() {
  const double inputs[] = {3e9, -3e9, 70000.75, 1.00390625 + 0x1p-20, 1.001};
  const Grid values(1, 5, [&](int /*r*/, int c) { return as<float>(inputs[c]); });
  const auto s = make<Vec<float>>(0, values);
  const auto ints = make<Vec<int32_t>>(1, 1, 5);
  const auto low_bits = [&](int r, int c) { return as<int32_t>(values(r, c)); };
  TCVT(ints, s, RoundMode::CAST_TRUNC, SaturationMode::OFF);
  expect("TCVT that keeps 32 bits", get(ints), low_bits);
  TCVT(ints, s, RoundMode::CAST_TRUNC, SaturationMode::OFF, kOnA2A3);
  expect("TCVT that ignores OFF", get(ints),
         [&](int r, int c) { return converted<int32_t>(values(r, c), RoundMode::CAST_TRUNC, true); });
  TCVT(ints, s, make<Vec<float>>(2, 1, 64), RoundMode::CAST_TRUNC, SaturationMode::OFF, kOnA2A3);
  expect("TCVT that takes OFF with tmp", get(ints), low_bits);

  const auto shorts = make<Vec<int16_t>>(1, 1, 5);
  TCVT<false>(shorts, s, RoundMode::CAST_RINT);
  expect("TCVT that leaves the mode", get(shorts),
         [&](int r, int c) { return converted<int16_t>(values(r, c), RoundMode::CAST_RINT, true); });

  const auto brains = make<Vec<bfloat16_t>>(1, 1, 5);
  TCVT(brains, s, RoundMode::CAST_ODD);
  expect("CAST_ODD to bfloat16_t", get(brains), [&](int r, int c) { return as<bfloat16_t>(values(r, c)); });
}

void whole_rows_are_joined() {
  Tile<TileType::Vec, float, 2, 32> wide;
  Tile<TileType::Vec, half, 2, 16> narrow;
  TASSIGN(wide, 0);
  TASSIGN(narrow, 1024);
  put(wide, Grid(2, 32, [](int r, int c) { return 32 * r + c; }));
  TCVT(narrow, wide, RoundMode::CAST_RINT);
  expect("TCVT from a wider tile", get(narrow), [](int r, int c) { return 16 * r + c; });
}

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
  return {24, 64, [&](int r, int c) {
            return all[(64 * r + c) % all.size()] * factors[r / 2] * (c % 3 != 0 ? 1 : -1);
          }};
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
  const auto wide =
      make<Vec<bfloat16_t>>(0, Grid(2, 5, [](int /*r*/, int c) { return c % 2 == 0 ? 2.9 : -2.1; }));
  const auto small = make<Vec<float4_e2m1x2_t>>(1, 2, 5);
  TCVT(small, wide, RoundMode::CAST_FLOOR);
  expect("TCVT down to 4 bits", codes_at(small.data(), 4, 3, 64, 64), [](int r, int c) {
    if (r == 2) return 15;
    return c >= 4 ? 0 : c % 2 == 0 ? 4 : 8 + 5;
  });
}

const Cases kConversionsCases([] {
  conversions();
  modes();
  whole_rows_are_joined();
  both_ways<float8_e4m3_t, float>(e4m3_magnitudes());
  both_ways<float8_e5m2_t, float>(e5m2_magnitudes());
  both_ways<hifloat8_t, float>(hifloat8_magnitudes());
  both_ways<float4_e2m1x2_t, bfloat16_t>(minifloats(2, 1, 1));
  both_ways<float4_e1m2x2_t, bfloat16_t>(minifloats(1, 2, 1));
  ragged_rows_of_four_bits();
});

}  // namespace
}  // namespace conformance
