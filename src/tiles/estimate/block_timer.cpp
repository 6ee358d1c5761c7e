#include "tiles/estimate/block_timer.h"

namespace tilestitch::tiles {

void BlockTimer::start(const KernelCall& call, int32_t block, Tally& tally, LaunchTimes* launch) {
  const auto inside = enter_runtime();
  call_ = &call;
  block_ = block;
  tally_ = &tally;
  totals_ = &tally.kernels[call.task.kernel];
  launch_ = launch;
  if (!flags_.empty()) flags_.clear();
  slices_.clear();
  for (int subcore = 0; subcore < kSubcores; ++subcore) {
    if (takes_part(subcore))
      cores_[subcore].start(tally, subcore, *totals_, keeps_slices() ? &slices_ : nullptr, launch);
  }
}

void BlockTimer::finish() {
  const auto inside = enter_runtime();
  BlockTime time = {.task = call_->task.number, .block = block_};
  for (int subcore = 0; subcore < kSubcores; ++subcore) {
    if (takes_part(subcore)) cores_[subcore].finish(time);
  }
  tally_->blocks.push_back(time);
  if (keeps_slices() && totals_->is_outlasted_by(time.cycles, time.task))
    totals_->timeline = {time.task, time.cycles, slices_};
}

void BlockTimer::send(int subcore, pipe_t pipe, const TimedFlag& flag) {
  const Chip::Timing& timing = chip_of(tally_->chip).timing;
  const double sent = cores_[subcore].after(pipe);
  if (flag.leaves_cluster) return launch_->arrive(flag, sent + timing.memory_latency);
  flags_[flag] = sent + timing.cluster_flag_latency;
}

void BlockTimer::receive(int subcore, pipe_t pipe, const TimedFlag& flag) {
  cores_[subcore].wait(pipe, flag.leaves_cluster ? launch_->last_arrival(flag) : flags_[flag]);
}

}  // namespace tilestitch::tiles
