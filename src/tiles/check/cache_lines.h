// Cache lines that unordered tasks share.
//
// A core writes plain C++ stores back in whole lines, at a dcci or when the task ends, and so may undo what
// another task has written to the rest of a line. Tile stores and atomic additions write only their own
// bytes.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "tiles/check/view_bytes.h"

namespace tilestitch::tiles {

// The bytes that a task may write, in a line that is not all its own.
struct LinePart {
  const CheckedView* view;
  int64_t begin, end;
};

// Which tasks of a run write parts of which lines. Any thread may use it.
class SharedLines {
 public:
  struct Writer {
    uint64_t task;
    std::string kernel;
    std::string write_back = {};  // What writes the whole line back, if anything does.
    uint64_t bytes = 0;           // A bit for each byte of the line.
  };

  explicit SharedLines(std::function<bool(uint64_t, uint64_t)> ordered) : ordered_(std::move(ordered)) {}

  // Fails if this writer could undo an unordered one's write, or the reverse.
  void claim(const LinePart& part, const Writer& writer);

  // Drops the tensors that began in this range.
  void forget(int64_t begin, int64_t end);

 private:
  std::function<bool(uint64_t, uint64_t)> ordered_;
  std::mutex mutex_;
  std::map<std::pair<int64_t, int64_t>, std::vector<Writer>> writers_;  // By origin and line.
};

// The line parts of one task. Plain stores cannot be watched, so they are inferred: bytes have changed, and
// no instruction wrote them. The task's cores may use it at once.
class TaskLines {
 public:
  TaskLines(SharedLines& run, uint64_t task, std::string kernel)
      : run_(run), self_{task, std::move(kernel)} {}

  // Only before the first core begins. The view must outlive this.
  void add(const CheckedView& view, const ViewBytes& bytes);

  void begin_core();
  void end_core();
  void written_by_instruction(const Span& span);
  void flush(const CallSite& site, int64_t address);

 private:
  struct WatchedPart : LinePart {
    bool accounted_for;                  // A change would tell nothing new.
    std::string before = {};             // The bytes when the first core began.
    std::optional<CallSite> flush = {};  // The last dcci on them.
  };

  SharedLines& run_;
  const SharedLines::Writer self_;
  std::mutex mutex_;
  std::vector<WatchedPart> parts_;  // By address, once a core has begun.
  bool begun_ = false;
  int running_cores_ = 0;
};

}  // namespace tilestitch::tiles
