// Instructions that make elements from nothing.
#include <algorithm>

#include <pto/cpu/reorder.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void fill_sequence(const Instruction& instruction, const TileView& to, int64_t start, int step, pipe_t pipe) {
  if (is_empty(to)) return;
  begin(instruction, pipe, {writes(to, 1, to.valid_cols)});
  for (int64_t col = 0; col < to.valid_cols; ++col) {
    put_integer(to.data + col * bytes_of(to.type), to.type, start + step * col);
  }
}

void fill_triangle(const Instruction& instruction, const TileView& to, int diagonal, bool upper) {
  if (is_empty(to)) return;
  begin(instruction, {writes(to)});
  uint64_t before = 0;
  uint64_t after = 0;
  put_real(upper ? &after : &before, to.type, 1);
  const Matrix target = matrix_of(to);
  for (int64_t row = 0; row < to.valid_rows; ++row) {
    const auto edge =
        static_cast<int>(std::clamp<int64_t>(row + diagonal + (upper ? 0 : 1), 0, to.valid_cols));
    fill(target.from(row, 0), &before, 1, edge);
    fill(target.from(row, edge), &after, 1, to.valid_cols - edge);
  }
}

}  // namespace tilestitch::tiles
