// Pad values other than zero and the extremes.
#pragma once

#include <pto/cpu/types.hpp>

namespace pto {

constexpr bool isCustomPadValue(PadValue pad) {
  return pad >= PadValue::CustomBase;
}

constexpr uint32_t getCustomPadBits(PadValue pad) {
  return static_cast<uint32_t>(pad);
}

// The value must have the tile's element type: only its bits are kept.
template <class T>
constexpr PadValue PadValueCustom(T value) {
  static_assert(sizeof(T) <= 4, "PadValueCustom takes an element of at most 32 bits");
  using Bits =
      std::conditional_t<sizeof(T) == 4, uint32_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint8_t>>;
  return static_cast<PadValue>(static_cast<uint64_t>(PadValue::CustomBase) | __builtin_bit_cast(Bits, value));
}

constexpr PadValue PadValueCustom16(uint16_t bits) {
  return PadValueCustom(bits);
}

template <auto kValue>
inline constexpr PadValue PadCustom = PadValueCustom(
    static_cast<std::conditional_t<std::is_integral_v<decltype(kValue)>, uint32_t, float>>(kValue));

}  // namespace pto
