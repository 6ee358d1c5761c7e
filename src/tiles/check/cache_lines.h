// Cache lines that unordered cores share, in one task or in two.
//
// A core writes plain C++ stores back in whole lines, at a dcci or when the task ends, and so may undo what
// another core has written to the rest of a line. Tile stores and atomic additions write only their own
// bytes.
#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>

#include "tiles/check/check.h"
#include "tiles/check/pipe_clocks.h"
#include "tiles/check/span.h"

namespace tilestitch::tiles {

inline constexpr int64_t kLineBytes = 64;
inline constexpr uint64_t kWholeLine = ~uint64_t{0};

// Some bytes of one line.
struct LinePart {
  int64_t line;    // Its address.
  uint64_t bytes;  // A bit for each.
};

// The part of a run that lies in the line of `address`. Lines are counted from the start of the view's
// tensor.
inline LinePart line_part(const CheckedView& view, int64_t address, int64_t begin, int64_t end) {
  const int64_t line = address - ((address - address_of(view.origin)) & (kLineBytes - 1));
  const int64_t first = std::max(begin, line) - line;
  const int64_t count = std::min(end, line + kLineBytes) - line - first;
  return {line, kWholeLine >> (kLineBytes - count) << first};
}

// Which cores of a run write parts of which lines. Any thread may use it.
class SharedLines {
 public:
  explicit SharedLines(std::function<bool(uint64_t, uint64_t)> ordered) : ordered_(std::move(ordered)) {}

  // Reports a write of the running core that could undo an unordered one, or be undone by it.
  void claim(const CheckedView& view, const LinePart& part, const Issue& issue, bool writes_back,
             const PipeClocks& clocks);

  // Drops the tensors that began in this range.
  void forget(int64_t begin, int64_t end);

 private:
  struct Writer {
    uint64_t task;
    const char* kernel;
    Issue issue;
    uint64_t bytes;
    bool writes_back;
  };

  static void report_loss(const CheckedView& view, int64_t line, const Writer& culprit, const Writer& victim);

  std::function<bool(uint64_t, uint64_t)> ordered_;
  std::mutex mutex_;
  std::map<int64_t, std::unordered_map<int64_t, std::vector<Writer>>> writers_;  // By origin and line.
};

}  // namespace tilestitch::tiles
