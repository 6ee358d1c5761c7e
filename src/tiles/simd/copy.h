#pragma once

#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

struct CopyLoops {
  void (*copy)(const Lines& to, const Lines& from, int rows, int64_t bytes);
  void (*add)(Type float_or_int32, const Lines& to, const Lines& from, int rows, int64_t bytes);
  void (*fill)(Plane to, uint64_t pattern, int rows, int64_t bytes);

  // `from` has `rows` rows of `cols` elements, of 1, 2, 4 or 8 bytes.
  void (*transpose)(Plane to, Plane from, int element_bytes, int rows, int cols);

  // Each box of `from` is 16 rows of 8 words, and the boxes are adjacent. Box i goes to `to.data + i * step`.
  void (*transpose_boxes)(Plane to, int64_t step, const uint8_t* from, int boxes);

  // Whether any aligned 2, 4 or 8 bytes equal the pattern's.
  bool (*contains)(const uint8_t* data, int64_t bytes, uint64_t pattern, int width);
};

}  // namespace tilestitch::tiles
