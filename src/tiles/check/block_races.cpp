#include "tiles/check/block_races.h"

namespace tilestitch::tiles {

void BlockRaces::add(const GlobalAccess& access) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  const auto in_other_block = [&](const GlobalAccess& earlier) { return earlier.block != access.block; };
  if (const GlobalAccess* earlier = history_.find_race(access, in_other_block)) {
    fail(access.instruction,
         "in block {} races with {} at {} in block {}: {}. "
         "Give each block its own part, add atomically, or put SYNCALL between them",
         access.block, earlier->instruction.name, position(earlier->instruction.site), earlier->block,
         describe_conflict(access, *earlier));
  }
  history_.keep_first(access);
}

void BlockRaces::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
}

}  // namespace tilestitch::tiles
