// Races through global memory between the cube core and the vector cores of one block.
//
// Flags between cores carry clocks, as those between pipes do. So a conflict is a race if the later
// instruction's pipe does not know that the earlier has ended.
#pragma once

#include "tiles/check/footprint.h"

namespace tilestitch::tiles {

// Belongs to the thread that runs the block.
class CoreRaces {
 public:
  // Fails if the access races with another core's. `known` is the clock of its pipe.
  void add(const Touch& touch, const Clock& known);

  // The core has had a sign that carries no clock, and which may follow anything that the others have done.
  void hear_from_outside(int seat);

 private:
  Footprint footprints_[kSubcores];
};

}  // namespace tilestitch::tiles
