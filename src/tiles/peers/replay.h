// Replays the events of all ranks, to find the accesses that nothing orders.
#pragma once

#include "tiles/peers/window_history.h"

namespace tilestitch::tiles {

struct Replayed {
  std::vector<PeerRace> races;  // They point into the logs.
  bool is_whole;                // Otherwise its budget ran out.
};

// The same logs, by rank, give the same result.
Replayed replay(const std::vector<Strands>& logs);

}  // namespace tilestitch::tiles
