// Instructions that fill or pad a tile.
#include "tiles/instructions/fill.h"

#include <cmath>

#include <pto/cpu/layouts.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

uint64_t pad_element(pto::PadValue pad, Type type) {
  uint64_t element = 0;
  if (pad != pto::PadValue::Max && pad != pto::PadValue::Min) return element;
  const bool high = pad == pto::PadValue::Max;
  if (type == kE4M3) return high ? 0x7e : 0xfe;  // It has no infinity.
  if (type == kE5M2) return high ? 0x7c : 0xfc;
  if (type == kE8M0) return high ? 0xfe : 0;
  if (is_floating(type)) {
    put_real(&element, type, high ? INFINITY : -INFINITY);
  } else {
    put_integer(&element, type, high ? highest(type) : lowest(type));
  }
  return element;
}

void fill_tile(const Instruction& instruction, const TileView& to, const void* element) {
  if (is_empty(to)) return;
  if (to.location == TileType::Mat) {
    begin(instruction, PIPE_MTE2, {writes(to, to.rows, to.cols)});
    return fill(row_major({to.data, 0}, bytes_of(to.type)), element, 1, to.rows * to.cols);
  }
  begin(instruction, {writes(to)});
  fill(matrix_of(to), element, to.valid_rows, to.valid_cols);
}

void fill_pad(const Instruction& instruction, const TileView& padded, const TileView& source,
              pto::PadValue pad) {
  if (is_empty(padded)) return;
  const TileView to = in_bytes(padded);
  const TileView from = in_bytes(source);
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  const bool copies =
      !is_empty(from) && (to.data != from.data || to.rows != from.rows || to.cols != from.cols);
  const TileAccess beside = {&to, TileAccess::Write, rows, to.cols - cols, 0, cols};
  const TileAccess below = {&to, TileAccess::Write, to.rows - rows, to.cols, rows, 0};
  begin(instruction, to.location == TileType::Mat ? PIPE_MTE2 : PIPE_V,
        {copies ? reads(from) : TileAccess{}, copies ? writes(to, rows, cols) : TileAccess{}, beside, below});

  const Matrix target = matrix_of(to);
  if (copies) copy(target, detached(matrix_of(from), rows, cols, to, Area::First), rows, cols);
  const uint64_t element = pad_element(pad, to.type);
  for (const TileAccess& part : {beside, below})
    fill(target.from(part.row, part.col), &element, part.rows, part.cols);
}

}  // namespace tilestitch::tiles
