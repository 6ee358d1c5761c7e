// Instructions that copy, pad or generate elements within a core.
#include <algorithm>
#include <cmath>

#include "tiles/instructions/element.h"
#include "tiles/instructions/transfer.h"

namespace tilestitch::tiles {
namespace {

pipe_t move_pipe(TileType to, TileType from) {
  if (from == TileType::Acc || to == TileType::Scaling) return PIPE_FIX;
  if (from == TileType::Mat) return PIPE_MTE1;
  return to == TileType::Mat ? PIPE_MTE3 : PIPE_V;
}

// This gives the intended result here, but wrong data on a device. Only a checked run refuses it.
void check_move_to_cube(const Instruction& instruction, const TileView& from, int row, int col) {
  if (row % from.box_rows == 0 && col % from.box_cols == 0) return;
  fail(instruction, "starts at ({}, {}), inside a box of the Mat tile. Start at a multiple of ({}, {})", row,
       col, from.box_rows, from.box_cols);
}

// Copies the rectangle that `source` reads to the one that `target` writes.
void move_region(const Instruction& instruction, const TileAccess& target, const TileAccess& source,
                 bool relu) {
  const TileView& to = *target.tile;
  const TileView& from = *source.tile;
  TileAccess used = source;
  if (from.location == TileType::Mat) {
    // Whole boxes travel to the cube, and what lies outside the source's valid region is never used.
    used.rows = std::clamp(from.valid_rows - source.row, 0, source.rows);
    used.cols = std::clamp(from.valid_cols - source.col, 0, source.cols);
    if (source.row + source.rows > from.rows || source.col + source.cols > from.cols)
      reject(instruction, source);
  }
  begin(instruction, move_pipe(to.location, from.location), {used, target});

  if (to.location == TileType::Left || to.location == TileType::Right) {
    if (this_core().monitor != nullptr) check_move_to_cube(instruction, from, source.row, source.col);
    return pack(to, from, source.row, source.col);
  }
  if (from.location == TileType::Mat && to.type != from.type) {
    const Plane row = {scratch(Area::First), 0};
    copy(row_major(row, bytes_of(from.type)), matrix_of(from).from(source.row, source.col), 1, source.cols);
    return convert(plane_of(to), to.type, row, from.type, 1, source.cols);
  }
  TileView needed = from;
  needed.valid_rows = source.row + source.rows;
  needed.valid_cols = source.col + source.cols;
  const Matrix all = from.location == TileType::Acc ? drained(needed, to.type, relu) : matrix_of(from);
  copy(matrix_of(to).from(target.row, target.col),
       detached(all.from(source.row, source.col), source.rows, source.cols, to, Area::First), source.rows,
       source.cols);
}

}  // namespace

Matrix drained(const TileView& from, Type type, bool relu) {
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

void move(const Instruction& instruction, const TileView& to, const TileView& from, bool relu) {
  if (is_empty(to) || is_empty(from)) return;
  if (from.location == TileType::Mat) return extract(instruction, to, from, 0, 0);
  const int rows = std::min(to.valid_rows, from.valid_rows);
  const int cols = std::min(to.valid_cols, from.valid_cols);
  move_region(instruction, writes(to, rows, cols), reads(from, rows, cols), relu);

  // What fills the last 32-byte block of a row counts as never written.
  if (!instruction.chip().isa.moves_whole_blocks || from.location != TileType::Vec || to.order != Order::ND ||
      from.order != Order::ND)
    return;
  const int rest = round_up(cols, 32 / bytes_of(to.type)) - cols;
  if (rest == 0) return;
  copy(matrix_of(to).from(0, cols), detached(matrix_of(from).from(0, cols), rows, rest, to, Area::First),
       rows, rest);
}

void extract(const Instruction& instruction, const TileView& to, const TileView& from, int row, int col) {
  if (is_empty(to)) return;
  move_region(instruction, writes(to), {&from, TileAccess::Read, to.valid_rows, to.valid_cols, row, col},
              false);
}

void insert(const Instruction& instruction, const TileView& to, const TileView& from, int row, int col) {
  if (is_empty(from)) return;
  move_region(instruction, {&to, TileAccess::Write, from.valid_rows, from.valid_cols, row, col}, reads(from),
              false);
}

void transpose(const Instruction& instruction, const TileView& to, const TileView& from,
               const TileView& tmp) {
  if (is_empty(from) || is_empty(to)) return;
  const int rows = from.valid_rows;
  const int cols = from.valid_cols;
  begin(instruction, PIPE_V, {reads(from), destroys(instruction, tmp), writes(to, cols, rows)});
  copy(matrix_of(to).transposed(), detached(matrix_of(from), rows, cols, to, Area::First), rows, cols);
}

void concatenate(const Instruction& instruction, const TileView& to, const TileView& left,
                 const TileView& right) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  begin(instruction, PIPE_V,
        {reads(left, rows, left.valid_cols), reads(right, rows, right.valid_cols),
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

void expand(const Instruction& instruction, const TileView& to, Term from) {
  if (is_empty(to)) return;
  const int rows = to.valid_rows;
  const int cols = to.valid_cols;
  if (from.kind == Term::Scalar && to.location == TileType::Mat) {
    begin(instruction, PIPE_MTE2, {writes(to, to.rows, to.cols)});
    return fill(row_major({to.data, 0}, bytes_of(to.type)), from.source, 1, to.rows * to.cols);
  }
  if (from.kind == Term::Scalar) {
    begin(instruction, PIPE_V, {writes(to)});
    return fill(matrix_of(to), from.source, rows, cols);
  }

  const auto& tile = *static_cast<const TileView*>(from.source);
  const TileAccess used = from.kind == Term::PerRow ? reads(tile, rows, 1) : reads(tile, 1, cols);
  begin(instruction, PIPE_V, {used, writes(to)});
  const Matrix target = matrix_of(to);
  Matrix source = detached(matrix_of(tile), used.rows, used.cols, to, Area::First);
  if (from.kind == Term::PerColumn) {
    source.row = {0};
    return copy(target, source, rows, cols);
  }
  for (int row = 0; row < rows; ++row) fill(target.from(row, 0), source.at(row, 0), 1, cols);
}

void fill_sequence(const Instruction& instruction, const TileView& to, int64_t start, int step, pipe_t pipe) {
  if (is_empty(to)) return;
  begin(instruction, pipe, {writes(to, 1, to.valid_cols)});
  for (int64_t col = 0; col < to.valid_cols; ++col) {
    put_integer(to.data + col * bytes_of(to.type), to.type, start + step * col);
  }
}

void fill_triangle(const Instruction& instruction, const TileView& to, int diagonal, bool upper) {
  if (is_empty(to)) return;
  begin(instruction, PIPE_V, {writes(to)});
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
