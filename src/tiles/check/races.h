// Races between cores through global memory.
#pragma once

#include <mutex>

#include "tiles/check/access_history.h"

namespace tilestitch::tiles {

// Between the blocks of one task, whose cores may use it at once. Blocks run in any order, or at once, unless
// they wait for each other. So until one has waited, any conflict between two is a race.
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

// Between the cube core and the vector cores of one block. It belongs to the thread that runs the block.
// Flags between cores carry clocks, as those between pipes do. So a conflict is a race if the later
// instruction's pipe does not know that the earlier has ended.
class CoreRaces {
 public:
  // Fails if the access races with another core's. `known` is the clock of its pipe.
  void add(const GlobalAccess& access, const VectorClock& known);

  // The core has synchronised without a clock, so all that the others have done may be ordered before it.
  void sync_with_outside(int subcore);

  // The bytes that hold values, of the Mat buffer of the cube or of the Vec buffer of a vector core.
  ByteSet& written(int subcore) { return written_[subcore]; }

 private:
  ByteSet written_[kSubcores];
  AccessHistory histories_[kSubcores];
};

}  // namespace tilestitch::tiles
