// The memory of g.symmetric. Its windows stay from run to run, since making one is slow.
#pragma once

#include <vector>

#include "ranks/exchange/exchange.h"
#include "run/buffer.h"

namespace tilestitch::run {

class SymmetricMemory {
 public:
  static constexpr size_t kMostWindows = 512;

  struct Slot {
    uint64_t bytes = 0;  // 0 for a slot that is empty.
    uint64_t stamp = 0;  // Equal on the ranks that have made it together.
    std::vector<uint64_t> addresses;
    std::vector<Buffer*> buffers;  // By rank: those of this run's tensor that have been asked for.
  };

  struct Request {
    int64_t count;
    Element element;
    Site site;
  };

  // All ranks call it, when their tasks have ended. It returns when all have zeroed a window that none had a
  // view of. Null if the run has failed meanwhile. Throws RunError.
  Slot* take(const Request& request, const ranks::Place& place, ranks::WindowSource& source,
             ranks::Exchange& exchange, schedule::Scheduler& scheduler, schedule::Memory& memory);
  Slot& slot_of(const Buffer& buffer);
  void end_run();

 private:
  uint64_t digest() const;
  void close_unused(const std::vector<uint64_t>& users, uint64_t bytes_kept, ranks::WindowSource& source);
  size_t choose(const std::vector<uint64_t>& users, uint64_t bytes) const;

  std::vector<Slot> slots_;
  uint64_t made_in_run_ = 0;
};

}  // namespace tilestitch::run
