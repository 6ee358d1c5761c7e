// The floating types of 8 and 4 bits, which a5's compiler has built in. Here they are storage only: tile
// instructions convert and multiply them, and scalar code does not compute with them.
#pragma once

#include <stdint.h>

struct float8_e4m3_t {
  uint8_t bits;
};
struct float8_e5m2_t {
  uint8_t bits;
};
struct float8_e8m0_t {
  uint8_t bits;
};
struct hifloat8_t {
  uint8_t bits;
};
struct float4_e2m1x2_t {
  uint8_t bits;
};
struct float4_e1m2x2_t {
  uint8_t bits;
};
