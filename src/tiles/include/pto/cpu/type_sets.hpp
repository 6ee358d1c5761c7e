// The element types of tiles, and sets of them. Private.
#pragma once

#include <pto/cpu/constants.hpp>

namespace tilestitch::tiles {

using Type = Element;

constexpr Type kE4M3 = Type::Float8E4M3, kE5M2 = Type::Float8E5M2, kE8M0 = Type::Float8E8M0;
constexpr Type kE2M1 = Type::Float4E2M1x2, kE1M2 = Type::Float4E1M2x2;

template <class T>
inline constexpr Type kTypeOf = detail::element_of<T>();

// The shapes and strides of these count the 4-bit values, not the bytes.
constexpr bool has_four_bits(Type type) {
  return detail::is_packed(type);
}

using TypeSet = uint32_t;

constexpr TypeSet only(Type type) {
  return 1U << static_cast<int>(type);
}

constexpr TypeSet kFloat = only(Type::Float32);
constexpr TypeSet kHalf = only(Type::Float16);
constexpr TypeSet kBFloat = only(Type::BFloat16);
constexpr TypeSet kBool = only(Type::Bool);
constexpr TypeSet kInt4 = only(Type::Int4x2);
constexpr TypeSet kInt8 = only(Type::Int8);
constexpr TypeSet kInt16 = only(Type::Int16);
constexpr TypeSet kInt32 = only(Type::Int32);
constexpr TypeSet kInt64 = only(Type::Int64);
constexpr TypeSet kUInt8 = only(Type::UInt8);
constexpr TypeSet kUInt16 = only(Type::UInt16);
constexpr TypeSet kUInt32 = only(Type::UInt32);
constexpr TypeSet kUInt64 = only(Type::UInt64);
constexpr TypeSet kHiFloat8 = only(Type::HiFloat8);
constexpr TypeSet kScale8 = only(kE8M0);

constexpr TypeSet kAny8 = kInt8 | kUInt8;
constexpr TypeSet kAny16 = kInt16 | kUInt16;
constexpr TypeSet kAny32 = kInt32 | kUInt32;
constexpr TypeSet kAny64 = kInt64 | kUInt64;
constexpr TypeSet kFloat8 = only(kE4M3) | only(kE5M2);
constexpr TypeSet kFloat4 = only(kE2M1) | only(kE1M2);
constexpr TypeSet kSmallFloats = kFloat8 | kScale8 | kHiFloat8 | kFloat4;

constexpr TypeSet kFloating = kFloat | kHalf;
constexpr TypeSet kBasic = kFloating | kInt16 | kInt32;
constexpr TypeSet kIntegersTo32 = kAny8 | kAny16 | kAny32;
constexpr TypeSet kIntegers = kIntegersTo32 | kAny64;
constexpr TypeSet kNumbersTo32 = kFloating | kBFloat | kIntegersTo32;
constexpr TypeSet kNumbers = kNumbersTo32 | kAny64;
constexpr TypeSet kEveryType = kNumbers | kSmallFloats | kInt4 | kBool;

}  // namespace tilestitch::tiles
