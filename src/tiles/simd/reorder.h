#pragma once

#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

// The state of Philox 4x32.
struct Philox {
  uint32_t key[2];
  uint32_t counter[4];
  int rounds;
};

// A test of 32-bit elements.
struct Comparison {
  Type type;           // Float32, Int32 or UInt32.
  bool greater;        // Else equal.
  uint32_t threshold;  // The bits of an element.
};

struct ReorderLoops {
  // Between rows of `pairs` pairs and rows of their first and second elements. They touch nothing else.
  void (*zip)(Plane to, Plane evens, Plane odds, int element_bytes, int rows, int pairs);
  void (*unzip)(Plane evens, Plane odds, Plane from, int element_bytes, int rows, int pairs);

  uint32_t (*largest)(const uint32_t* words, int64_t count);

  // Takes the words at places below 2^31, for as many whole vectors as there are. Returns how many words.
  int (*take_words)(uint8_t* to, const uint8_t* base, const uint32_t* places, int count);

  // Takes blocks of 32 bytes, until a 32-bit offset is misaligned or beyond `last`. Returns how many.
  int (*take_blocks)(uint8_t* to, const uint8_t* base, const uint8_t* offsets, int count, int64_t last);

  // Writes `first` + i for each element i that passes, and then up to a vector more. Returns how many passed.
  int (*find_matches)(uint32_t* to, const uint8_t* from, int count, Comparison test, uint32_t first);

  // Four words for each of `count` counters, and then up to two vectors more. Their low word must not wrap.
  void (*random_words)(uint8_t* to, const Philox& state, int count);
};

}  // namespace tilestitch::tiles
