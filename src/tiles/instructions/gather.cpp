// Instructions that rearrange the elements of Vec tiles.
#include <pto/cpu/reorder.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void gather(const Instruction& instruction, const TileView& to, const TileView& from,
            const TileView& indices) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  CoreMonitor* const monitor = begin(instruction, {reads(from, 0, 0), reads(indices, rows, cols)});

  // An index counts elements of storage, and may run on into whatever follows the tile.
  const int size = bytes_of(to.type);
  const auto reach = static_cast<int>((2 * address_limit(TileType::Vec) - this_core().offset(from)) / size);
  const TileView flat = as_one_row(from, reach);
  const Matrix index = matrix_of(indices);
  const Matrix gathered = row_major({scratch(Area::Result), int64_t{cols} * size}, size);
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) {
      const auto at = static_cast<int64_t>(get_integer(index.at(row, col), indices.type));
      if (at < 0 || at >= reach) {
        fail(instruction, "is given index {}, which is outside the Vec buffer", at);
      }
      if (monitor != nullptr) monitor->access_tile({&flat, TileAccess::Read, 1, 1, 0, static_cast<int>(at)});
      std::memcpy(gathered.at(row, col), from.data + at * size, size);
    }
  }
  begin(instruction, {writes(to)});
  copy(matrix_of(to), gathered, rows, cols);
}

void gather_columns(const Instruction& instruction, const TileView& to, const TileView& from,
                    pto::MaskPattern pattern) {
  if (is_empty(from) || is_empty(to)) return;
  constexpr int kFirst[] = {0, 1, 0, 1, 2, 3, 0};
  constexpr int kStep[] = {2, 2, 4, 4, 4, 4, 1};
  const int first = kFirst[static_cast<int>(pattern) - 1];
  const int step = kStep[static_cast<int>(pattern) - 1];
  const int rows = from.valid_rows;
  const int cols = (from.valid_cols - first + step - 1) / step;

  // The results follow each other with no gap, whatever the destination's shape.
  const TileView flat = as_one_row(to, to.rows * to.cols);
  begin(instruction, {reads(from), writes(flat, 1, rows * cols)});
  Matrix source = detached(matrix_of(from), rows, from.valid_cols, to, Area::First).from(0, first);
  source.col.inner *= step;
  copy(row_major({to.data, int64_t{cols} * source.size}, source.size), source, rows, cols);
}

void concatenate(const Instruction& instruction, const TileView& to, const TileView& left,
                 const TileView& right) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  begin(instruction, {reads(left, rows, left.valid_cols), reads(right, rows, right.valid_cols),
                      writes(to, rows, left.valid_cols + right.valid_cols)});
  const auto source = [&](const TileView& tile, Area area) {
    return tile.valid_cols == 0 ? matrix_of(tile)
                                : detached(matrix_of(tile), rows, tile.valid_cols, to, area);
  };
  const Matrix first = source(left, Area::First);
  const Matrix second = source(right, Area::Second);
  copy(matrix_of(to), first, rows, left.valid_cols);
  copy(matrix_of(to).from(0, left.valid_cols), second, rows, right.valid_cols);
}

}  // namespace tilestitch::tiles
