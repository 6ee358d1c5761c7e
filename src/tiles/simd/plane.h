// The operands of the vector loops.
#pragma once

#include <pto/cpu/operands.hpp>

namespace tilestitch::tiles {

// Rows of elements, `pitch` bytes apart.
struct Plane {
  uint8_t* data;
  int64_t pitch;

  uint8_t* row(int64_t index) const { return data + index * pitch; }
};

// With a period, each row holds only that many elements, which repeat. It is a power of two up to 32.
struct Source : Plane {
  int period = 0;
};

// Rows that may be broken into chunks of 32 or 64 bytes, `step` bytes apart.
struct Lines : Plane {
  int chunk = 0;
  int64_t step = 0;

  int64_t offset(int64_t byte) const {
    return chunk == 0 ? byte : (byte >> (chunk == 32 ? 5 : 6)) * step + (byte & (chunk - 1));
  }
};

}  // namespace tilestitch::tiles
