#pragma once

#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

// c = a b, plus c if `accumulates`, plus `bias` if there is one. Every operand is made of 4-byte words:
//   a is m rows of k words;
//   b is blocks of 16 columns, each k rows of 16 words; c is blocks of 16 columns, each m rows of 16.
// The pitch of b and of c is from block to block. The last block is computed whole.
struct Product {
  Plane c, a, b;
  uint8_t* bias = nullptr;
  int m, k, n;
  Type word;  // What a word of a and b holds: one Float32, two BFloat16 or four Int8.
  bool accumulates = false;
};

struct MultiplyLoops {
  // Whether `multiply` takes words of these types. An Int8 of a counts as 128 more than it is.
  bool bfloat16_words = false, int8_words = false;
  void (*multiply)(const Product& product);
};

}  // namespace tilestitch::tiles
