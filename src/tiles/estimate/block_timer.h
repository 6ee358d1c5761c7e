// The timers of the cores of one block, and the flags between them.
#pragma once

#include "tiles/cores/kernel_call.h"
#include "tiles/estimate/core_timer.h"

namespace tilestitch::tiles {

// Belongs to one thread, which uses it for one block after another.
class BlockTimer {
 public:
  // `launch` is null if the block has one core, which waits for no other.
  void start(const KernelCall& call, int32_t block, Tally& tally, LaunchTimes* launch);
  // Once all its cores have ended. Adds the block to the tally.
  void finish();

  CoreTimer& core(int subcore) { return cores_[subcore]; }

  // As in Cluster.
  void send(int subcore, pipe_t pipe, const TimedFlag& flag);
  void receive(int subcore, pipe_t pipe, const TimedFlag& flag);

 private:
  bool takes_part(int subcore) const {
    return (subcore == 0 ? call_->cube : call_->vector[subcore - 1]) != nullptr;
  }
  bool keeps_slices() const { return tally_->keeps_timelines && block_ == 0; }

  const KernelCall* call_ = nullptr;
  int32_t block_ = 0;
  Tally* tally_ = nullptr;
  KernelTally* totals_ = nullptr;
  LaunchTimes* launch_ = nullptr;
  CoreTimer cores_[kSubcores];
  std::map<TimedFlag, double> flags_;  // Those that stay in the cluster.
  std::vector<device::PipeSlice> slices_;
};

}  // namespace tilestitch::tiles
