#include "tiles/instructions/cube/read_ahead.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

constexpr int kCacheLine = 64;
constexpr int kPiece = Lookahead::kPieceBytes;

// The processor foresees a few runs of this many bytes side by side, and requests only disturb it.
constexpr int kLongRun = 2048;

// Whole lines are fetched a product's columns ahead of their use, and must still be in the cache then.
constexpr int64_t kLongestLead = 1 << 20;

uintptr_t address_of(const uint8_t* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

RowWalk& walk_with(ReadingHabits& habits, int64_t pitch) {
  for (RowWalk& walk : habits.walks) {
    if (walk.pitch == pitch) return walk;
  }
  habits.oldest_walk = (habits.oldest_walk + 1) % ReadingHabits::kWalks;
  return habits.walks[habits.oldest_walk] = {pitch};
}

// Notes that a product takes a piece of some lines. Gives their start if the kernel is likely to take all.
uintptr_t start_of_whole_lines(uintptr_t piece, int64_t bytes, int64_t pitch) {
  if (bytes == pitch) return piece;
  RowWalk& walk = walk_with(this_core().habits, pitch);
  if (piece != walk.first_row + walk.bytes || walk.bytes >= pitch)
    walk = {.pitch = pitch, .first_row = piece, .took_whole_rows = walk.bytes == pitch};
  walk.bytes += bytes;
  return walk.took_whole_rows ? walk.first_row : 0;
}

Lookahead window_of(const Factor& factor, int row, int col, Size size) {
  Matrix lines = factor.matrix;
  if (lines.col.inner != lines.size) {
    lines = lines.transposed();
    std::swap(row, col);
    std::swap(size.rows, size.cols);
  }
  // It may lie past the tensor, where no pointer may point.
  const uintptr_t first = address_of(lines.data) + lines.row.offset(row) + lines.col.offset(col);
  if (first >= address_of(factor.tensor_end)) return {};
  int64_t count = size.rows, bytes = int64_t{size.cols} * lines.size, pitch = lines.row.inner;
  if (lines.col.boxed()) {
    count = (size.cols + lines.col.box() - 1) >> lines.col.shift;
    bytes = size.rows * lines.row.inner;
    pitch = lines.col.outer;
  }
  // The line that it shares with the window before it has been fetched.
  const bool continues = col > 0 && !lines.col.boxed();
  if (!continues) bytes += static_cast<int64_t>(first % kCacheLine);
  return {.row = continues ? first + kCacheLine - 1 : first / kCacheLine * kCacheLine,
          .pitch = pitch,
          .row_bytes = bytes,
          .pieces = static_cast<int32_t>(count * ((bytes + kPiece - 1) / kPiece))};
}

}  // namespace

ReadAhead::ReadAhead(const Factor& factor, Size size, Size panel, bool sweeps)
    : b_(factor), size_(size), panel_(panel), sweeps_(sweeps) {
  const Matrix& b = factor.matrix;
  if (factor.tensor_end != nullptr && is_row_major(b.transposed()) && size.cols * b.col.inner <= kLongestLead)
    first_line_ = start_of_whole_lines(address_of(b.data), int64_t{size.rows} * b.size, b.col.inner);
  if (first_line_ != 0) taken_ = static_cast<int64_t>(address_of(b.data) - first_line_) * size.cols;
}

Lookahead ReadAhead::during(const Panel& panel) {
  if (b_.tensor_end == nullptr) return {};
  if (first_line_ != 0) return next_addresses(panel);
  const Size size = {panel.rows, panel.cols};
  if (sweeps_) {
    const bool is_foreseen = !b_.matrix.col.boxed() && panel.cols * b_.matrix.size >= kLongRun;
    return is_foreseen ? Lookahead{} : window_of(b_, panel.row + panel_.rows, panel.col, size);
  }
  if (panel.col + panel.cols < size_.cols) return window_of(b_, panel.row, panel.col + panel.cols, size);
  return window_of(b_, size_.rows + panel.row, 0, {panel.rows, std::min(panel_.cols, size_.cols)});
}

void ReadAhead::expect_more_of(const Factor& a, int rows) {
  if (a.tensor_end == nullptr) return;
  left_ = window_of(a, 0, size_.rows, {rows, size_.rows});
  left_pieces_ = std::exchange(left_.pieces, 0);
}

Lookahead& ReadAhead::of_left(const Panel& panel) {
  left_.pieces +=
      static_cast<int32_t>(int64_t{left_pieces_} * panel.rows * panel.cols / (size_.rows * size_.cols));
  return left_;
}

// Memory gives a run of addresses a third faster than pieces of many lines. So this keeps the pace of the
// product, but fetches whole lines: first those that the panel needs, and then those of the next columns.
Lookahead ReadAhead::next_addresses(const Panel& panel) {
  const Matrix& b = b_.matrix;
  const int64_t pitch = b.col.inner;
  const int64_t span = pitch * size_.cols;
  const uintptr_t end = address_of(b_.tensor_end);
  ReadingHabits& habits = this_core().habits;
  if (habits.fetched_to < first_line_ || habits.fetched_to > first_line_ + 3 * span)
    habits.fetched_to = first_line_;

  const int64_t bytes = int64_t{panel.rows} * panel.cols * b.size;
  taken_ += bytes;
  const uintptr_t from = habits.fetched_to;
  const uintptr_t needed = first_line_ + (panel.col + panel.cols) * pitch;
  const uintptr_t one_span_ahead = first_line_ + span + taken_;
  const uintptr_t to = std::min({std::max(from, needed) + bytes, one_span_ahead, end});
  const auto pieces = static_cast<int32_t>(to > from ? (to - from + kPiece - 1) / kPiece : 0);
  habits.fetched_to += int64_t{pieces} * kPiece;
  habits.fetch_limit = std::min(one_span_ahead + span / 2, end);
  return {.row = from, .row_bytes = INT64_MAX, .pieces = pieces};
}

}  // namespace tilestitch::tiles
