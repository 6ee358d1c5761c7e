// Races through global memory between the blocks of one task.
//
// Blocks run in any order, or at once, unless they wait for each other. So until one has waited, any conflict
// between two is a race.
#pragma once

#include <mutex>

#include "tiles/check/access_history.h"

namespace tilestitch::tiles {

// The task's cores may use it at once.
class BlockRaces {
 public:
  // Fails if the access races with another block's.
  void add(const GlobalAccess& access);

  // A block has waited for something beyond its cluster, which may have ordered anything.
  void stop();

 private:
  std::mutex mutex_;
  AccessHistory history_;
  bool stopped_ = false;
};

}  // namespace tilestitch::tiles
