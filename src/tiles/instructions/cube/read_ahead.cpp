#include "tiles/instructions/cube/read_ahead.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

constexpr int kCacheLine = 64;
constexpr int kPiece = Lookahead::kPieceBytes;

// Whole lines are fetched a product's columns ahead of their use, and must still be in the cache then.
constexpr int64_t kLongestLead = 1 << 20;

// A strip's lines and a few more. With a longer lead they would leave the first-level cache again.
constexpr int kStripLead = 20;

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

// Notes that a product takes a piece of some lines. Gives the walk if the kernel is likely to take all.
RowWalk walk_of_whole_lines(uintptr_t piece, int64_t bytes, int64_t pitch) {
  if (bytes == pitch) return {.pitch = pitch, .first_row = piece, .step = bytes, .bytes = bytes};
  RowWalk& walk = walk_with(this_core().habits, pitch);
  if (piece != walk.first_row + walk.bytes || walk.bytes >= pitch)
    walk = {.pitch = pitch, .first_row = piece, .step = bytes, .took_whole_rows = walk.bytes == pitch};
  walk.bytes += bytes;
  return walk.took_whole_rows ? walk : RowWalk{};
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

ReadAhead::ReadAhead(const Factor& factor, Size size, Size panel, Way way)
    : b_(factor), size_(size), panel_(panel), way_(way) {
  const Matrix& b = factor.matrix;
  if (factor.tensor_end == nullptr || !is_row_major(b.transposed())) return;
  walk_ = walk_of_whole_lines(address_of(b.data), int64_t{size.rows} * b.size, b.col.inner);
  taken_ = static_cast<int64_t>(address_of(b.data) - walk_.first_row) * size.cols;
}

Lookahead ReadAhead::during(const Panel& panel) {
  if (b_.tensor_end == nullptr) return {};
  const Size size = {panel.rows, panel.cols};
  if (way_ == Across) return window_of(b_, panel.row + panel_.rows, panel.col, size);
  const bool takes_lines = walk_.first_row != 0;
  if (takes_lines && way_ != Down && size_.cols * walk_.pitch <= kLongestLead) return next_addresses(panel);
  if (panel.col + panel.cols < size_.cols) return window_of(b_, panel.row, panel.col + panel.cols, size);

  const int cols = std::min(panel_.cols, size_.cols);
  if (!takes_lines || walk_.bytes < walk_.pitch)
    return window_of(b_, size_.rows + panel.row, 0, {panel.rows, cols});
  // These lines end here, and the next ones begin with a whole step.
  const int element = b_.matrix.size;
  const int first_row = size_.rows - static_cast<int>(walk_.bytes / element);
  const int rows = std::max(panel.rows, std::min(panel_.rows, static_cast<int>(walk_.step / element)));
  Factor next = b_;
  next.matrix.data += int64_t{first_row} * element;
  return window_of(next, panel.row, size_.cols, {rows, cols});
}

// Memory gives a run of addresses a third faster than pieces of many lines. So this keeps the pace of the
// product, but fetches whole lines: first those that the panel needs, and then those of the next columns.
Lookahead ReadAhead::next_addresses(const Panel& panel) {
  const int64_t pitch = walk_.pitch;
  const int64_t span = pitch * size_.cols;
  const bool finishes_strips = way_ == DownStrips && walk_.step == pitch;
  const int64_t lead = finishes_strips ? kStripLead * pitch : span;
  const uintptr_t first_line = walk_.first_row, end = address_of(b_.tensor_end);
  ReadingHabits& habits = this_core().habits;
  if (habits.fetched_to < first_line || habits.fetched_to > first_line + span + 2 * lead)
    habits.fetched_to = first_line;

  const int64_t bytes = int64_t{panel.rows} * panel.cols * b_.matrix.size;
  taken_ += bytes;
  const uintptr_t from = habits.fetched_to;
  const uintptr_t needed = first_line + (panel.col + panel.cols) * pitch;
  const uintptr_t horizon = first_line + taken_ + lead;
  const uintptr_t to = std::min({std::max(from, needed) + bytes, horizon, end});
  const auto pieces = static_cast<int32_t>(to > from ? (to - from + kPiece - 1) / kPiece : 0);
  habits.fetched_to += int64_t{pieces} * kPiece;
  habits.fetch_limit = std::min(horizon + lead / 2, end);
  return {.row = from, .row_bytes = INT64_MAX, .pieces = pieces};
}

}  // namespace tilestitch::tiles
