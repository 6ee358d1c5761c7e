// Instructions that repeat a row or a column.
#include <pto/cpu/reduce.hpp>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void expand(const Instruction& instruction, const TileView& to, Term from) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  const auto& tile = *static_cast<const TileView*>(from.source);
  const TileAccess used = from.kind == Term::PerRow ? reads(tile, rows, 1) : reads(tile, 1, cols);
  begin(instruction, {used, writes(to)});
  const Matrix target = matrix_of(to);
  Matrix source = detached(matrix_of(tile), used.rows, used.cols, to, Area::First);
  if (from.kind == Term::PerColumn) {
    source.row = {0};
    return copy(target, source, rows, cols);
  }
  for (int row = 0; row < rows; ++row) fill(target.from(row, 0), source.at(row, 0), 1, cols);
}

}  // namespace tilestitch::tiles
