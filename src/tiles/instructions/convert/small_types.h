// The 8-bit and 4-bit floats, and int4b_t.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

constexpr bool is_small(Type type) {
  return type >= kE4M3;
}

// How many elements of an MX format share a scale.
constexpr int kScaleGroup = 32;

const SmallFormat& format_of(Type type);

// To floats. Two 4-bit values share a byte, the first in its low bits, and `cols` counts values.
void decode(Plane to, Plane from, Type type, int rows, int cols);

// The same from a byte for each value.
void decode_bytes(Plane to, Plane from, Type type, int rows, int cols);

// From the low bits of 32-bit words. After an odd number of columns the high bits of the last byte stay.
void pack_nibbles(Plane to, Plane from, int rows, int cols);

}  // namespace tilestitch::tiles
