// The element types that C++ lacks, and the tag of each element type.
#pragma once

#include <stdint.h>

#include <tilestitch/detail/abi.h>

#ifndef __CCE__  // The device compiler has these types built in.

#include <tilestitch/detail/float_bits.h>
#include <tilestitch/detail/small_floats.h>

namespace tilestitch::detail {

// The checker names the line of an access from the kernel's own frame, so whatever touches an element where
// it lies is inlined even in a kernel that is not optimized.
#define TILESTITCH_DETAIL_IN_PLACE [[gnu::always_inline]] constexpr

// A binary floating-point number of 16 bits. Arithmetic is done in float; conversions round to nearest even.
template <int kFractionBits>
class ShortFloat {
 public:
  ShortFloat() = default;

  template <class Number, class = decltype(static_cast<double>(*static_cast<Number*>(nullptr)))>
  constexpr ShortFloat(Number value) : bits_(narrow(static_cast<double>(value))) {}  // NOLINT(*-explicit-*)

  TILESTITCH_DETAIL_IN_PLACE operator float() const {  // NOLINT(*-explicit-*)
    const uint32_t sign = static_cast<uint32_t>(bits_ & kSign) << 16;
    const uint32_t magnitude = bits_ & ~kSign;
    uint32_t wide = magnitude << (23 - kFractionBits);
    if constexpr (kBias != 127) {
      if (magnitude >= kInfinity) {
        wide |= 0x7f800000;
      } else if (magnitude >> kFractionBits != 0) {
        wide += (127 - kBias) << 23;
      } else {
        wide = bits_of(static_cast<float>(magnitude) * 0x1p-24F);
      }
    }
    return real_from_bits<float>(sign | wide);
  }

  static constexpr ShortFloat from_bits(uint16_t bits) { return ShortFloat(bits, AsBits{}); }
  TILESTITCH_DETAIL_IN_PLACE uint16_t bits() const { return bits_; }

  TILESTITCH_DETAIL_IN_PLACE ShortFloat operator-() const { return from_bits(bits_ ^ kSign); }
  TILESTITCH_DETAIL_IN_PLACE ShortFloat& operator+=(float other) { return *this = *this + other; }
  TILESTITCH_DETAIL_IN_PLACE ShortFloat& operator-=(float other) { return *this = *this - other; }
  TILESTITCH_DETAIL_IN_PLACE ShortFloat& operator*=(float other) { return *this = *this * other; }
  TILESTITCH_DETAIL_IN_PLACE ShortFloat& operator/=(float other) { return *this = *this / other; }

 private:
  struct AsBits {};

  constexpr ShortFloat(uint16_t bits, AsBits) : bits_(bits) {}

  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr uint32_t kSign = 0x8000;
  static constexpr uint32_t kInfinity = (2 * kBias + 1) << kFractionBits;

  // From double, so that nothing is rounded twice.
  static constexpr uint16_t narrow(double value) {
    const uint64_t wide = bits_of(value);
    const auto sign = static_cast<uint32_t>(wide >> 48) & kSign;
    const int exponent = static_cast<int>(wide >> 52 & 0x7ff) - 1023 + kBias;
    const uint64_t fraction = wide & ((1ULL << 52) - 1);
    if (exponent == 1024 + kBias && fraction != 0) return sign | kInfinity | 1U << (kFractionBits - 1);
    if (exponent > 2 * kBias) return sign | kInfinity;
    if (exponent < -kFractionBits) return sign;

    // A subnormal result drops more bits. A carry out of the fraction raises the exponent, as it should.
    const int dropped = 52 - kFractionBits + (exponent < 1 ? 1 - exponent : 0);
    const uint64_t significand = fraction | 1ULL << 52;
    const uint64_t rounded =
        (significand + (1ULL << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    return sign | (rounded + (exponent < 1 ? 0 : (exponent - 1) << kFractionBits));
  }

  uint16_t bits_;
};

#undef TILESTITCH_DETAIL_IN_PLACE

}  // namespace tilestitch::detail

using half = tilestitch::detail::ShortFloat<10>;
using bfloat16_t = tilestitch::detail::ShortFloat<7>;

#endif

namespace pto {
struct int4b_t;
}

namespace tilestitch {

using ::bfloat16_t;
using ::half;

// Two signed values of 4 bits, the first in the low half. A kernel may also call it pto::int4b_t.
struct int4x2_t {
  uint8_t bits;
};

namespace detail {

// The tag of a type that only a tensor can hold, and Float32 for any other.
template <class T>
inline constexpr Element kStored = Element::Float32;
template <class T>
inline constexpr Element kStored<const T> = kStored<T>;
template <>
inline constexpr Element kStored<int4x2_t> = Element::Int4x2;
template <>
inline constexpr Element kStored<pto::int4b_t> = Element::Int4x2;

#if !defined(__CCE__) || __NPU_ARCH__ != 2201
template <>
inline constexpr Element kStored<float8_e4m3_t> = Element::Float8E4M3;
template <>
inline constexpr Element kStored<float8_e5m2_t> = Element::Float8E5M2;
template <>
inline constexpr Element kStored<float8_e8m0_t> = Element::Float8E8M0;
template <>
inline constexpr Element kStored<hifloat8_t> = Element::HiFloat8;
template <>
inline constexpr Element kStored<float4_e2m1x2_t> = Element::Float4E2M1x2;
template <>
inline constexpr Element kStored<float4_e1m2x2_t> = Element::Float4E1M2x2;
#endif

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

template <class T>
constexpr Element element_of() {
  if constexpr (is_storage_only(kStored<T>)) {
    return kStored<T>;
  } else if constexpr (kSame<const T, const float>) {
    return Element::Float32;
  } else if constexpr (kSame<const T, const double>) {
    return Element::Float64;
  } else if constexpr (kSame<const T, const half>) {
    return Element::Float16;
  } else if constexpr (kSame<const T, const bfloat16_t>) {
    return Element::BFloat16;
  } else if constexpr (kSame<const T, const bool>) {
    return Element::Bool;
  } else {
    static_assert(
        sizeof(T) <= 8 && static_cast<T>(0.5) == static_cast<T>(0),
        "use float, double, half, bfloat16_t, bool, an integer of 8 to 64 bits, or a type of 8 or 4 bits");
    constexpr Element kFirst = static_cast<T>(-1) < static_cast<T>(1) ? Element::Int8 : Element::UInt8;
    return static_cast<Element>(static_cast<int>(kFirst) + __builtin_ctz(sizeof(T)));
  }
}

}  // namespace detail
}  // namespace tilestitch
