#include "tiles/check/span.h"

#include <algorithm>
#include <bit>
#include <cstring>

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

// The bits of the word that lie from `begin` up to `end`.
uint64_t mask_of(int64_t word, int64_t begin, int64_t end) {
  const uint64_t from_begin = begin > word * 64 ? ~uint64_t{0} << begin % 64 : ~uint64_t{0};
  return end < (word + 1) * 64 ? from_begin & ~(~uint64_t{0} << end % 64) : from_begin;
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

void ByteSet::assign(const Span& span, bool member) {
  const auto needed = static_cast<size_t>(span.end() + 63) / 64;
  if (words_.size() < needed) words_.resize(needed);
  for (int64_t index = 0; index < span.count; ++index) {
    const int64_t begin = span.run(index);
    const int64_t end = begin + span.bytes;
    const int64_t first = begin / 64;
    const int64_t last = (end - 1) / 64;
    if (last - first > 1) std::memset(&words_[first + 1], member ? 0xff : 0, 8 * (last - first - 1));
    for (const int64_t word : {first, last}) {
      const uint64_t mask = mask_of(word, begin, end);
      words_[word] = member ? words_[word] | mask : words_[word] & ~mask;
    }
  }
}

int64_t ByteSet::count() const {
  int64_t members = 0;
  for (const uint64_t word : words_) members += std::popcount(word);
  return members;
}

int64_t ByteSet::first_missing(const Span& span) const {
  const auto known = static_cast<int64_t>(words_.size());
  for (int64_t index = 0; index < span.count; ++index) {
    const int64_t begin = span.run(index);
    const int64_t end = begin + span.bytes;
    const int64_t last = (end - 1) / 64;
    for (int64_t word = begin / 64; word <= last; ++word) {
      const uint64_t missing = mask_of(word, begin, end) & (word < known ? ~words_[word] : ~uint64_t{0});
      if (missing != 0) return word * 64 + __builtin_ctzll(missing);

      // Mostly the words up to the last are full: each equals the next.
      if (word + 2 < last && last < known && ~words_[word + 1] == 0 &&
          std::memcmp(&words_[word + 1], &words_[word + 2], 8 * (last - word - 2)) == 0) {
        word = last - 1;
      }
    }
  }
  return -1;
}

}  // namespace tilestitch::tiles
