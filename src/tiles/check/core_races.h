// Races through global memory between the cube core and the vector cores of one block.
//
// Flags between cores carry clocks, as those between pipes do. So a conflict is a race if the later
// instruction's pipe does not know that the earlier has ended.
#pragma once

#include "tiles/check/access_history.h"

namespace tilestitch::tiles {

// Belongs to the thread that runs the block.
class CoreRaces {
 public:
  // Fails if the access races with another core's. `known` is the clock of its pipe.
  void add(const GlobalAccess& access, const VectorClock& known);

  // The core has synchronised without a clock, so all that the others have done may be ordered before it.
  void sync_with_outside(int subcore);

 private:
  AccessHistory histories_[kSubcores];
};

}  // namespace tilestitch::tiles
