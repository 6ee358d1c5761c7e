#include "tiles/check/block_races.h"

namespace tilestitch::tiles {

void BlockRaces::add(const Touch& touch) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  const auto in_other_block = [&](const Touch& earlier) { return earlier.block != touch.block; };
  if (const Touch* earlier = footprint_.find_race(touch, in_other_block)) {
    fail(touch.instruction,
         "in block {} races with {} at {} in block {}: {}. "
         "Give each block its own part, add atomically, or put SYNCALL between them",
         touch.block, earlier->instruction.name, position(earlier->instruction.site), earlier->block,
         describe_conflict(touch, *earlier));
  }
  footprint_.keep_first(touch);
}

void BlockRaces::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
}

}  // namespace tilestitch::tiles
