#include "tiles/instructions/arithmetic/domain.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

// A row-major tile gives each row a block, which repeats along the row.
int row_period(const TileView& tile) {
  return tile.order == Order::ND ? elements_per_block(tile.type) : 1;
}

}  // namespace

void copy_tails(Plane to, Plane from, int size, int rows, int first, int end) {
  for (int row = 0; row < rows && first < end; ++row)
    std::memmove(to.row(row) + first * size, from.row(row) + first * size,
                 static_cast<size_t>(end - first) * size);
}

TileAccess Domain::access_of(Term term) const {
  if (term.kind == Term::Scalar) return {};
  const TileView& tile = tile_of(term);
  if (transposed_) return reads(tile, cols, rows);
  return reads(tile, term.kind == Term::PerColumn ? 1 : rows,
               term.kind == Term::PerRow ? std::min(row_period(tile), cols) : cols);
}

Source Domain::stage(Term term, Area area) const {
  if (term.kind == Term::Scalar) {
    const Plane value = {static_cast<uint8_t*>(const_cast<void*>(term.source)), 0};
    if (type == work) return {value, 1};
    const Plane widened = {scratch(area), 0};
    put_real(widened.data, work, get_real(value.data, type));
    return {widened, 1};
  }

  const TileView& tile = tile_of(term);
  const int period = term.kind == Term::PerRow ? row_period(tile) : 0;
  const int used_rows = term.kind == Term::PerColumn ? 1 : rows;
  const int used_cols = period != 0 ? period : cols;
  const int size = bytes_of(tile.type);
  Plane plane = period == 1 ? Plane{tile.data, size} : lines_of(tile);
  if (tile.type != work) {
    const Plane widened = {scratch(area), int64_t{used_cols} * bytes_of(work)};
    convert(widened, work, plane, tile.type, used_rows, used_cols);
    plane = widened;
  } else if (term.kind != Term::Whole || plane.data != to_.data || plane.pitch != lines_of(to_).pitch) {
    plane = detached(row_major(plane, size), used_rows, used_cols, to_, area).plane();
  }
  if (term.kind == Term::PerColumn) plane.pitch = 0;
  return {plane, period};
}

void Domain::compute(const Instruction& instruction, Op op, Term a, Term b) const {
  Source first = stage(a, Area::First);
  const Source second = is_unary(op) ? first : stage(b, Area::Second);

  // The loops for these two keep their intermediate as a float. With tmp, every chip divides by a root.
  const bool has_steps = type != work && (op == Op::ExpDif || op == Op::Rsqrt);
  if (has_steps && (rounds_each_step(instruction) || instruction.tmp != nullptr)) {
    apply(op == Op::ExpDif ? Op::Sub : Op::Sqrt, result(), first, second);
    round_to(type, result(), rows, cols);
    first = {result()};
    op = op == Op::ExpDif ? Op::Exp : Op::Recip;
  }
  tiles::apply(op, work, result(), first, second, rows, cols);
  finish();
}

}  // namespace tilestitch::tiles
