// The loops of a matrix product. Their operands are made of 4-byte words, each with as many elements as fit,
// adjacent in k. A panel is blocks of 16 columns, each with a row of 16 words for each word of k. The pitch
// of its Plane is from block to block.
#pragma once

#include "tiles/simd/lookahead.h"
#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

// c = a b, plus c if `accumulates`, plus `bias` if there is one. Each sum of floats is taken in the order of
// k, but a CPU with dot products of bfloat16_t takes the second element of each word before the first.
//   a is m rows, as `expand_rows` leaves them;
//   b is a panel; c is blocks of 16 columns, each m rows of 16.
struct Product {
  Plane c, a, b;
  int64_t b_step = 64;  // From one word of k to the next.
  Plane b_source = {};  // For floats and m > 8: the panel is yet to be made of these rows.
  const uint8_t* bias = nullptr;
  const int32_t* row_bias = nullptr;  // From `cancel_excess`.
  int m, k, n;                        // k counts the words of b, and n is a multiple of 16.
  bool accumulates = false;
};

inline constexpr int kMostStreamedRows = 4;

// For one element type. The CPU takes a word in one step, or in several, each of which needs a word again.
struct ProductLoops {
  int steps;
  void (*multiply)(const Product& product, Lookahead& ahead);

  // Up to kMostStreamedRows, with no panel: `b_source` has a row for each column, and k is a multiple of 4.
  void (*multiply_columns)(const Product& product, Lookahead& ahead);

  // Null unless each element of b counts as more than it is. Gives what takes that out of each row of sums.
  void (*cancel_excess)(int32_t* row_bias, Plane a, int rows, int words);

  // The rest is for several steps. Many rows are better served by a b that is expanded once.
  void (*expand_rows)(Plane to, Plane from, int rows, int words);  // Takes words in sixteens.
  void (*expand_panel)(uint8_t* to, const uint8_t* from, int rows_of_words);
  void (*multiply_expanded)(const Product& product, Lookahead& ahead);
};

struct MultiplyLoops {
  ProductLoops float_products, half_products, bfloat_products, int8_products;
  int panel_columns;  // The most that a loop takes at once.

  // Both make a panel of a multiple of 16 columns, and read only what they are given. `from` has a row for
  // each column, of a multiple of 4 words; or a row for each k.
  void (*panel_of_columns)(Plane to, Plane from, int words, int cols, Lookahead& ahead);
  void (*panel_of_rows)(Plane to, Plane from, int element_bytes, int words, int cols, Lookahead& ahead);
};

}  // namespace tilestitch::tiles
