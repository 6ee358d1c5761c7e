#include "tiles/instructions/convert/small_types.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace tilestitch::tiles {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

constexpr float power_of_two(int exponent) {
  return exponent == -127 ? 0x1p-127F : std::bit_cast<float>((exponent + 127) << 23);
}

// These give the magnitude that a code without its sign stands for.

constexpr float minifloat(int code, int fraction_bits, int bias) {
  const int exponent = code >> fraction_bits;
  const int fraction = code & ((1 << fraction_bits) - 1);
  const int significand = exponent == 0 ? fraction : fraction + (1 << fraction_bits);
  return static_cast<float>(significand) * power_of_two(std::max(exponent, 1) - bias - fraction_bits);
}

constexpr float e4m3(int code) {
  return code == 0x7f ? kNaN : minifloat(code, 3, 7);
}

constexpr float e5m2(int code) {
  if (code > 0x7c) return kNaN;
  return code == 0x7c ? kInfinity : minifloat(code, 2, 15);
}

constexpr float e8m0(int code) {
  return code == 0xff ? kNaN : power_of_two(code - 127);
}

constexpr float e2m1(int code) {
  return minifloat(code, 1, 1);
}

constexpr float e1m2(int code) {
  return minifloat(code, 2, 1);
}

// A prefix says how many bits the exponent has: a sign, and a magnitude without its leading 1.
constexpr float hifloat8(int code) {
  if (code == 0x6f) return kInfinity;
  if (code < 8) return code == 0 ? 0 : power_of_two(code - 23);
  const int exponent_bits = code < 32 ? code / 16 : 1 + code / 32;
  const int fraction_bits = std::min(3, 5 - exponent_bits);
  int exponent = 0;
  if (exponent_bits > 0) {
    const int leading = 1 << (exponent_bits - 1);
    const int field = code >> fraction_bits;
    exponent = ((field & leading) != 0 ? -1 : 1) * (leading + field % leading);
  }
  const int one = 1 << fraction_bits;
  return static_cast<float>(one + code % one) * power_of_two(exponent - fraction_bits);
}

constexpr int key_of(float magnitude) {
  return std::bit_cast<int32_t>(magnitude) >> SmallFormat::kKeyShift;
}

// `overflow` and `nan` are the codes that those become.
constexpr SmallFormat describe(float (*magnitude_of)(int), int sign_bit, int overflow, int nan) {
  SmallFormat format = {};
  format.sign_bit = sign_bit;
  format.has_negative_zero = nan != sign_bit;
  const int count = sign_bit == 0 ? 256 : sign_bit;
  for (int code = 0; code < 256; ++code) {
    const float magnitude = magnitude_of(code % count);
    format.values[code] = (code & sign_bit) != 0 ? -magnitude : magnitude;
  }
  if (!format.has_negative_zero) format.values[nan] = kNaN;

  int values_with_exponent[256] = {};
  float smallest = kInfinity;
  for (int code = 0; code < count; ++code) {
    const float value = format.values[code];
    if (key_of(value) == 0 || key_of(value) >= key_of(kInfinity)) continue;
    format.codes[key_of(value)] = code;
    format.largest = std::max(format.largest, value);
    smallest = std::min(smallest, value);
    ++values_with_exponent[key_of(value) / 8];
  }
  for (int key = key_of(format.largest) + 1; key < SmallFormat::kKeys; ++key) {
    format.codes[key] = key <= key_of(kInfinity) ? overflow : nan;
  }
  for (int exponent = 0; exponent < 256; ++exponent) {
    const auto steps = static_cast<float>(std::bit_ceil<unsigned>(values_with_exponent[exponent]));
    format.spacings[exponent] = std::max(smallest, power_of_two(std::min(exponent, 254) - 127) / steps);
  }
  // The last value of hifloat8_t is alone with its exponent, since the next code is its infinity.
  const int last = key_of(format.largest) / 8;
  format.spacings[last] = std::min(format.spacings[last], 2 * format.spacings[last - 1]);
  return format;
}

constexpr SmallFormat describe_int4() {
  SmallFormat format = {};
  for (int code = 0; code < 256; ++code) format.values[code] = static_cast<float>(((code & 15) ^ 8) - 8);
  return format;
}

constexpr SmallFormat kE4M3Format = describe(e4m3, 0x80, 0x7f, 0x7f);
constexpr SmallFormat kE5M2Format = describe(e5m2, 0x80, 0x7c, 0x7f);
constexpr SmallFormat kE8M0Format = describe(e8m0, 0, 0xff, 0xff);
constexpr SmallFormat kHiFloat8Format = describe(hifloat8, 0x80, 0x6f, 0x80);
constexpr SmallFormat kE2M1Format = describe(e2m1, 8, 7, 0);
constexpr SmallFormat kE1M2Format = describe(e1m2, 8, 7, 0);
constexpr SmallFormat kInt4Format = describe_int4();

}  // namespace

const SmallFormat& format_of(Type type) {
  if (type == kE4M3) return kE4M3Format;
  if (type == kE5M2) return kE5M2Format;
  if (type == kE8M0) return kE8M0Format;
  if (type == kE2M1) return kE2M1Format;
  if (type == kE1M2) return kE1M2Format;
  return type == Type::HiFloat8 ? kHiFloat8Format : kInt4Format;
}

void decode_bytes(Plane to, Plane from, Type type, int rows, int cols) {
  const float* const values = format_of(type).values;
  for (int row = 0; row < rows; ++row) {
    const uint8_t* const source = from.row(row);
    uint8_t* const target = to.row(row);
#pragma GCC unroll 8
    for (int64_t col = 0; col < cols; ++col) put(target + 4 * col, values[source[col]]);
  }
}

void decode(Plane to, Plane from, Type type, int rows, int cols) {
  if (!has_four_bits(type)) return decode_bytes(to, from, type, rows, cols);
  const float* const values = format_of(type).values;
  for (int row = 0; row < rows; ++row) {
    const uint8_t* const source = from.row(row);
    uint8_t* const target = to.row(row);
    for (int64_t col = 0; col < cols; ++col) put(target + 4 * col, values[source[col / 2] >> (col % 2 * 4)]);
  }
}

void pack_nibbles(Plane to, Plane from, int rows, int cols) {
  const int64_t pairs = cols / 2;
  for (int row = 0; row < rows; ++row) {
    const uint8_t* const source = from.row(row);
    uint8_t* const target = to.row(row);
    for (int64_t i = 0; i < pairs; ++i) target[i] = (source[8 * i] & 15) | source[8 * i + 4] << 4;
    if (cols % 2 != 0) target[pairs] = (source[8 * pairs] & 15) | (target[pairs] & 0xf0);
  }
}

}  // namespace tilestitch::tiles
