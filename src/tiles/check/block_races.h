// Races through global memory between the blocks of one task.
//
// Blocks run in any order, or at once, unless they wait for each other. So until one has waited, any conflict
// between two is a race.
#pragma once

#include <mutex>

#include "tiles/check/footprint.h"

namespace tilestitch::tiles {

// The task's cores may use it at once.
class BlockRaces {
 public:
  // Fails if the access races with another block's.
  void add(const Touch& touch);

  // A block has waited for something beyond its cluster, which may have ordered anything.
  void stop();

 private:
  std::mutex mutex_;
  Footprint footprint_;
  bool stopped_ = false;
};

}  // namespace tilestitch::tiles
