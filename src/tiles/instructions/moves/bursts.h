// What a chip's transfer engines really move between a Vec or Mat tile and a tensor.
#pragma once

#include <algorithm>

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// An engine moves bursts of adjacent elements: a row each, or a column, or a strip of boxes. The tensor alone
// says how many there are, and mostly the tile's valid size says how long they are.
class Bursts {
 public:
  enum Way : uint8_t { Load, Store };

  // Objects if the chip would not move what the call reads. The tile's elements are whole bytes.
  Bursts(const Instruction& instruction, Way way, const TileView& tile, const GlobalView& tensor);

  // Calls visit(part of the tile with a row for each burst, part of the tensor) for each step of the outer
  // axes. It stops at the tile's end, where the chip would go on.
  template <class Visit>
  void for_each(const Visit& visit) const {
    if (steps_ == 1 && count_ == tile_.valid_rows && count_ <= tile_.rows) return visit(tile_, global_);
    for (int64_t step = 0; step < steps_ && step * count_ < tile_.rows; ++step) {
      TileView part = tile_;
      part.data += step * count_ * row_bytes_;
      part.rows -= static_cast<int>(step * count_);
      part.valid_rows = static_cast<int>(std::min<int64_t>(count_, part.rows));
      Matrix global = global_;
      for (int64_t axis = outer_axes_ - 1, rest = step; rest > 0; rest /= tensor_.shape[axis--]) {
        global.data += rest % tensor_.shape[axis] * whole(tensor_.stride[axis]) * global.size;
      }
      visit(part, global);
    }
  }

 private:
  void lay_lines(const TileView& tile);
  void lay_strips(const TileView& tile);
  void skip_gaps(const TileView& tile);
  void check_extent() const;

  // Two 4-bit values make an element.
  int64_t whole(int64_t values) const { return has_four_bits(tensor_.type) ? (values + 1) / 2 : values; }

  const Instruction& instruction_;
  const GlobalView& tensor_;
  Way way_;
  TileView tile_;          // With a row for each burst, and as many valid columns as a burst has elements.
  Matrix global_{};        // Of the first step.
  int64_t row_bytes_ = 0;  // Of the tile, as it was declared.
  int64_t width_ = 0;      // The elements that the tensor has for a burst.
  int64_t count_ = 0;      // The bursts of a step.
  int64_t steps_ = 1;
  int outer_axes_ = 0;
};

}  // namespace tilestitch::tiles
