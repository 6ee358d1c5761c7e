// What the fixed-function pipe does to an Acc tile's elements on their way out.
#include "tiles/instructions/drain.h"

#include "tiles/instructions/element.h"

namespace tilestitch::tiles {

Matrix drained(const TileView& from, Type type, const Drain& drain, int /*first_col*/) {
  const bool relu = drain.relu;
  if (!relu && type == from.type) return matrix_of(from);
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  const Plane dense = {scratch(Area::Second), 4 * int64_t{cols}};
  copy(row_major(dense, 4), matrix_of(from), rows, cols);
  if (relu) simd().apply(Op::Relu, from.type, dense, {dense}, {dense}, 1, rows * cols);
  const Plane result = {scratch(Area::Result), int64_t{cols} * bytes_of(type)};
  convert(result, type, dense, from.type, rows, cols);
  return row_major(result, bytes_of(type));
}

}  // namespace tilestitch::tiles
