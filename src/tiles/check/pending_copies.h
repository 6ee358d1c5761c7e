// The asynchronous copies that one core has started and not waited for. No flag or barrier covers them.
#pragma once

#include <vector>

#include "tiles/check/span.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

class PendingCopies {
 public:
  void clear() { copies_.clear(); }
  void add(const AsyncCopy& copy) { copies_.push_back(copy); }

  // The copies that have ended once this event has.
  std::vector<AsyncCopy> take_up_to(const CopyEvent& event);

  // The copies that have ended before the session takes one more.
  std::vector<AsyncCopy> make_room(const CopyEvent& next);

  // Null if there is none.
  const AsyncCopy* last() const { return copies_.empty() ? nullptr : &copies_.back(); }

  // Reports an access that races with one of them.
  void check(const Instruction& instruction, const Span& span, bool writes) const;

  // When the kernel ends.
  void check_none_left() const;

 private:
  std::vector<AsyncCopy> copies_;  // Oldest first.
};

}  // namespace tilestitch::tiles
