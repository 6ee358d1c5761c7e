// The position of an extreme.
#include <pto/cpu/reduce.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void find_extreme(const Instruction& instruction, const TileView* values, const TileView& indices, Op op,
                  const TileView& from, bool per_row) {
  if (is_empty(from)) return;
  const int lines = per_row ? from.valid_rows : from.valid_cols;
  const int length = per_row ? from.valid_cols : from.valid_rows;
  const auto result = [&](const TileView* tile) {
    return TileAccess{tile, TileAccess::Write, per_row ? lines : 1, per_row ? 1 : lines};
  };
  const auto oriented = [&](const Matrix& matrix) { return per_row ? matrix : matrix.transposed(); };
  begin(instruction, {reads(from), result(values), result(&indices)});

  const int size = bytes_of(from.type);
  const Matrix source = row_major({scratch(Area::First), int64_t{length} * size}, size);
  copy(source, oriented(matrix_of(from)), lines, length);
  for (int line = 0; line < lines; ++line) {
    int best = 0;
    double extreme = get_real(source.at(line, 0), from.type);
    for (int at = 1; at < length; ++at) {
      const double value = get_real(source.at(line, at), from.type);
      if (op == Op::Max ? value > extreme : value < extreme) {
        best = at;
        extreme = value;
      }
    }
    put_integer(oriented(matrix_of(indices)).at(line, 0), indices.type, best);
    if (values != nullptr) std::memcpy(oriented(matrix_of(*values)).at(line, 0), source.at(line, best), size);
  }
}

}  // namespace tilestitch::tiles
