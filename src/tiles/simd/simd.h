// The vector loops under the instructions. Each is compiled once for every instruction set.
//
// Unless it says otherwise, a loop may read up to 64 bytes past the end of a row, and write those bytes back
// unchanged. So only `copy` and `add` may be given global memory.
#pragma once

#include <pto/cpu/library.hpp>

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

struct Simd {
  const char* name;

  // Whether `multiply` takes words of these types. An Int8 of a counts as 128 more than it is.
  bool bfloat16_words = false, int8_words = false;
  void (*multiply)(const Product& product);

  void (*copy)(const Lines& to, const Lines& from, int rows, int64_t bytes);
  void (*add)(Type float_or_int32, const Lines& to, const Lines& from, int rows, int64_t bytes);
  void (*fill)(Plane to, uint64_t pattern, int rows, int64_t bytes);

  // Each box of `from` is 16 rows of 8 words, and the boxes are adjacent. Box i goes to `to.data + i * step`.
  void (*transpose_boxes)(Plane to, int64_t step, const uint8_t* from, int boxes);

  // Makes 16 adjacent words from each 2 or 4 rows of 16 elements, which are 32 bytes apart.
  void (*interleave)(uint8_t* to, const uint8_t* from, int element_bytes, int words);

  // These return false, having done nothing, for what they have no loop for. All take Float32 and Int32.
  bool (*apply)(Op op, Type type, Plane to, Source a, Source b, int rows, int cols);
  // The last row first.
  bool (*apply_backwards)(Op op, Type type, Plane to, Source a, Source b, int rows, int cols);
  bool (*reduce_rows)(Op op, Type type, void* results, Plane from, int rows, int cols);
  bool (*compare)(pto::CmpMode mode, Type type, Plane mask, Source a, Source b, int rows, int cols);
  void (*select_words)(Plane to, Plane mask, Source a, Source b, int rows, int cols);

  // Row by row, with Add, Mul, Max or Min. It overwrites up to 64 bytes after the results.
  void (*reduce_float_columns)(Op op, uint8_t* results, Plane from, int rows, int cols);

  // One side is Float32 and the other a floating type or Int32, or one is Int32 and the other a narrower
  // integer. Floats saturate and integers wrap. Int32 to Float32 ignores `round`.
  void (*convert)(Plane to, Type to_type, Plane from, Type from_type, pto::RoundMode round, int rows,
                  int cols);

  // Whether any aligned 2, 4 or 8 bytes equal the pattern's.
  bool (*contains)(const uint8_t* data, int64_t bytes, uint64_t pattern, int width);
};

// The loops for the best instruction set that this CPU has.
const Simd& simd();

}  // namespace tilestitch::tiles
