// The types that the fixed-function pipe makes from an Acc tile's elements. Private.
#pragma once

#include <pto/cpu/row.hpp>

namespace tilestitch::tiles {

constexpr PerChip<TypeSet> kScaledFromFloat = {kAny8, kAny8 | kFloating | kBFloat | kHiFloat8 | only(kE4M3)};
constexpr PerChip<TypeSet> kScaledFromInt32 = {kAny8 | kHalf | kInt16, kAny8 | kHalf | kBFloat};

// Not every instruction takes them all. TSTORE makes no int16_t. On a2a3 only TSTORE makes uint8_t from
// float, and on a5 only TSTORE applies the scale when it makes float.
constexpr TypeSet drained_types(Type from, bool scaled) {
  if (from == Type::Float32) return scaled ? kScaledFromFloat[kKernelChip] : kFloating | kBFloat;
  if (from == Type::Int32) return scaled ? kScaledFromInt32[kKernelChip] : kInt32;
  return 0;
}

}  // namespace tilestitch::tiles
