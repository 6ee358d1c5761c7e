#include "tiles/instructions/operands/runs.h"

#include "tiles/instructions/packed_tile.h"

namespace tilestitch::tiles {
namespace {

// The first run that ends after the address. It may be `count` or more.
int64_t first_after(const Runs& runs, const uint8_t* address) {
  const int64_t gap = address - (runs.begin + runs.bytes);
  if (gap < 0) return 0;
  return runs.pitch == 0 ? runs.count : gap / runs.pitch + 1;
}

// Numbers the steps of a pass in the order in which they are taken.
struct Timetable {
  Pass::Order order;
  int64_t rows, pieces;

  int64_t step(int64_t row, int64_t piece) const {
    if (order == Pass::Strips) return piece * rows + row;
    if (order == Pass::HeadsFirst && piece == pieces - 1) return rows * pieces + row;
    return row * pieces + piece;
  }
};

// The last step that reads any of these bytes, or -1.
int64_t last_reader(const Runs& bytes, const Runs& from, int64_t piece, const Timetable& timetable) {
  int64_t last = -1;
  for (int64_t row = first_after(from, bytes.begin); row < from.count && from.run(row) < bytes.end(); ++row) {
    const int64_t reach = std::min(bytes.end() - from.run(row), from.bytes);
    last = std::max(last, timetable.step(row, std::min((reach - 1) / piece, timetable.pieces - 1)));
  }
  return last;
}

}  // namespace

Runs runs_of(const TileAccess& access) {
  if (access.is_empty()) return {};
  const PackedTile tile(*access.tile);
  Matrix matrix = tile.from(access.row, access.col);
  const Size size = tile.size_for({access.rows, access.cols});
  int64_t rows = size.rows, cols = size.cols;
  if (matrix.col.inner != matrix.size && cols > 1) {
    matrix = matrix.transposed();
    std::swap(rows, cols);
  }

  if (matrix.row.boxed()) return {matrix.data, matrix.at(rows - 1, cols - 1) + matrix.size - matrix.data};
  const int64_t boxes = ((matrix.col.start + cols - 1) >> matrix.col.shift) + 1;
  if (boxes == 1) return {matrix.data, cols * matrix.size, rows, matrix.row.inner};
  return {matrix.data - matrix.col.start * matrix.col.inner, rows * matrix.row.inner, boxes,
          matrix.col.outer};
}

bool meet(const Runs& a, const Runs& b) {
  if (a.empty() || b.empty() || a.begin >= b.end() || b.begin >= a.end()) return false;
  if (a.pitch == b.pitch && !a.dense() && !b.dense()) {
    // Two windows of one tile, side by side.
    const int64_t shift = ((b.begin - a.begin) % a.pitch + a.pitch) % a.pitch;
    if (shift >= a.bytes && shift + b.bytes <= a.pitch) return false;
  }
  for (int64_t index = first_after(a, b.begin); index < a.count; ++index) {
    const int64_t next = first_after(b, a.run(index));
    if (next >= b.count) return false;
    if (b.run(next) < a.run(index) + a.bytes) return true;
  }
  return false;
}

bool overtakes(const Runs& to, const Runs& from, Pass pass) {
  if (to.empty() || from.empty()) return false;
  if (pass.written == 0) {
    pass = {Pass::Rows, to.bytes, from.bytes, pass.reads_again};
  } else if (to.bytes <= pass.written || (pass.order == Pass::HeadsFirst && to.bytes % pass.written == 0)) {
    pass.order = Pass::Rows;
  }
  const bool stays_behind = to.begin <= from.begin && (to.count == 1 || to.pitch <= from.pitch) &&
                            to.bytes <= from.bytes && pass.written <= pass.read;
  if (stays_behind && pass.order == Pass::Rows && !pass.reads_again) return false;

  const int64_t pieces = (to.bytes + pass.written - 1) / pass.written;
  const Timetable timetable = {pass.order, to.count, pieces};
  for (int64_t row = 0; row < to.count; ++row) {
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const int64_t offset = piece * pass.written;
      const Runs bytes = {to.run(row) + offset, std::min(pass.written, to.bytes - offset)};
      const int64_t reader = last_reader(bytes, from, pass.read, timetable);
      const int64_t writer = timetable.step(row, piece);
      if (reader > writer || (reader == writer && pass.reads_again)) return true;
    }
  }
  return false;
}

}  // namespace tilestitch::tiles
