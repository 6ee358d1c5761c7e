#pragma once

struct Tiling {
  int rows;
  int columns;
  int window;
};

// Specialization puts the argument's bytes in place of the template.
#ifdef CONST_TILING
// clang-format off
constexpr unsigned char kTilingBytes[] = @@STATIC_VALUE_tiling_data@@;
// clang-format on
#define GET_TILING(argument) __builtin_bit_cast(Tiling, kTilingBytes)
#else
#define GET_TILING(argument) (*(argument))
#endif
