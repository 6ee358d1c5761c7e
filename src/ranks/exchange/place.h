// What a device tells a run about its group.
#pragma once

#include <vector>

#include "ranks/exchange/mailbox.h"

namespace tilestitch::ranks {

struct Place {
  int32_t rank = 0;
  uint64_t run = 0;           // Counts the group's runs from 1. A run that starts again keeps its number.
  std::vector<Route> routes;  // By rank. Its own is not used.
};

// Makes the windows of g.symmetric. All ranks make the same calls, in the same order.
class WindowSource {
 public:
  // Gives each rank's window, as this rank addresses it, or 0 for one that it cannot reach. Throws RunError.
  virtual std::vector<uint64_t> open(uint64_t slot, uint64_t bytes) = 0;
  virtual void close(uint64_t slot) = 0;

 protected:
  ~WindowSource() = default;
};

}  // namespace tilestitch::ranks
