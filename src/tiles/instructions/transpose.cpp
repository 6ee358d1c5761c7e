// TTRANS.
#include <pto/cpu/layouts.hpp>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void transpose(const Instruction& instruction, const TileView& to, const TileView& from) {
  if (is_empty(from) || is_empty(to)) return;
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  begin(instruction, {reads(from), writes(to, cols, rows)});
  copy(matrix_of(to).transposed(), detached(matrix_of(from), rows, cols, to, Area::First), rows, cols);
}

}  // namespace tilestitch::tiles
