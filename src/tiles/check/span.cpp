#include "tiles/check/span.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

void add_span(std::vector<Span>& spans, Span span) {
  if (span.pitch < 0) {
    span.begin = span.run(span.count - 1);
    span.pitch = -span.pitch;
  }
  if (span.count == 1 || span.pitch <= span.bytes) span = {span.begin, span.end() - span.begin};
  spans.push_back(span);
}

// How many of the next `left` indices from `index` lie in one box.
int in_box(const Axis& axis, int index, int left) {
  return static_cast<int>(std::min<int64_t>(left, axis.box() - ((index + axis.start) & (axis.box() - 1))));
}

}  // namespace

void add_spans(std::vector<Span>& spans, const Matrix& matrix, int rows, int cols, const uint8_t* base) {
  const int64_t size = matrix.size;
  if (matrix.col.inner != size && matrix.row.inner == size)
    return add_spans(spans, matrix.transposed(), cols, rows, base);
  const auto address = [&](int row, int col) { return address_of(matrix.at(row, col)) - address_of(base); };

  for (int row = 0, some_rows = 0; row < rows; row += some_rows) {
    some_rows = in_box(matrix.row, row, rows - row);
    for (int col = 0, some_cols = 0; col < cols; col += some_cols) {
      some_cols = in_box(matrix.col, col, cols - col);
      if (matrix.col.inner != size) {
        for (int r = row; r < row + some_rows; ++r)
          add_span(spans, {address(r, col), size, some_cols, matrix.col.inner});
      } else if (some_cols == matrix.col.box() && matrix.row.inner == some_cols * size) {
        // Each whole box is one run.
        const int boxes = (cols - col) / some_cols;
        add_span(spans, {address(row, col), some_rows * matrix.row.inner, boxes, matrix.col.outer});
        some_cols *= boxes;
      } else {
        add_span(spans, {address(row, col), some_cols * size, some_rows, matrix.row.inner});
      }
    }
  }
}

bool overlap(const Span& a, const Span& b) {
  if (a.begin >= b.end() || b.begin >= a.end()) return false;
  if (a.count > b.count) return overlap(b, a);
  if (b.count == 1) return true;
  for (int64_t index = 0; index < a.count; ++index) {
    // The first run of b that ends after this run begins.
    const int64_t gap = a.run(index) - (b.begin + b.bytes);
    const int64_t next = gap < 0 ? 0 : gap / b.pitch + 1;
    if (next >= b.count) return false;
    if (b.run(next) < a.run(index) + a.bytes) return true;
  }
  return false;
}

}  // namespace tilestitch::tiles
