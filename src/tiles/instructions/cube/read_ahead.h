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
  // How the panels follow each other in b.
  enum Way : uint8_t {
    Across,
    Down,         // And the arithmetic takes longer than the memory.
    DownQuickly,  // And it does not.
    DownStrips,   // The same, with each panel read 16 columns at a time.
  };

  ReadAhead(const Factor& b, Size size, Size panel, Way way);

  Lookahead during(const Panel& panel);

 private:
  Lookahead next_addresses(const Panel& panel);

  const Factor& b_;
  Size size_, panel_;
  Way way_;
  RowWalk walk_;       // Empty unless the kernel is likely to take b's lines whole.
  int64_t taken_ = 0;  // The bytes of those lines that products have taken.
};

}  // namespace tilestitch::tiles
