// Elements whose type is known only at run time, one at a time and by the plane.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

inline int bits_of(Type type) {
  return has_four_bits(type) ? 4 : 8 * bytes_of(type);
}

// Holds every value of every integer type.
__extension__ using Integer = __int128;

constexpr bool is_floating(Type type) {
  return type <= Type::BFloat16 || type == Type::Float64 || is_small_float(type);
}

Integer get_integer(const void* from, Type type);
Integer lowest(Type type);
Integer highest(Type type);

// Keeps the low bits.
void put_integer(void* to, Type type, Integer value);

// All of these take a 4-bit value from the low bits of a byte, and leave the high bits alone.
double get_real(const void* from, Type type);
void put_real(void* to, Type type, double value);

struct Rounding {
  pto::RoundMode mode = pto::RoundMode::CAST_RINT;
  // Then NaN becomes zero. A float always saturates to 4 bits, and to Int32 on its way to a narrower integer.
  bool saturates = false;
};

// Whether the vector unit saturates what it narrows to half or bfloat16_t, unless told not to.
constexpr PerChip<bool> kFloatsSaturate = {false, true};

// Whether no Int32 of the plane has a larger magnitude. Uses Area::Conversion.
bool all_within(Plane from, int rows, int cols, int32_t limit);

// Planes in a core's buffers or in scratch, which do not overlap. Uses Area::Conversion.
// Two 4-bit values share a byte, the first in its low bits, and `cols` counts values.
void convert(Plane to, Type to_type, Plane from, Type from_type, int rows, int cols, Rounding rounding = {});

}  // namespace tilestitch::tiles
