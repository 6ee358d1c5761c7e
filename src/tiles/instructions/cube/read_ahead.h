// Chooses the global memory to fetch while a product takes each panel of its right operand.
#pragma once

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// A part of the right operand.
struct Panel {
  int row, col, rows, cols;
};

// Within a product it knows the next panel. After that it guesses that the kernel goes on along k, and then
// to the next columns.
class ReadAhead {
 public:
  // The panels follow each other across b if it `sweeps`, and otherwise down.
  ReadAhead(const Factor& b, Size size, Size panel, bool sweeps);

  // The left operand has this many rows, and its next piece is worth fetching too.
  void expect_more_of(const Factor& a, int rows);

  Lookahead during(const Panel& panel);
  Lookahead& of_left(const Panel& panel);

 private:
  Lookahead next_addresses(const Panel& panel);

  const Factor& b_;
  Size size_, panel_;
  bool sweeps_;
  Lookahead left_;
  int32_t left_pieces_ = 0;
  uintptr_t first_line_ = 0;  // Of the whole lines that the kernel is walking along, if it is.
  int64_t taken_ = 0;         // The bytes of those lines that products have taken.
};

}  // namespace tilestitch::tiles
