#include "tiles/check/races.h"

namespace tilestitch::tiles {
namespace {

const char* verb(GlobalUse use) {
  return use == GlobalUse::Load ? "loads" : use == GlobalUse::Store ? "stores" : "adds to";
}

std::string describe_conflict(const GlobalAccess& later, const GlobalAccess& earlier) {
  return fmt::format("it {} bytes of global memory that the other {}", verb(later.use), verb(earlier.use));
}

std::string remedy(const GlobalAccess& later, const GlobalAccess& earlier) {
  if (later.subcore != 0 && earlier.subcore != 0)
    return "Give each vector core its own part, chosen by get_subblockid(), or put a flag between them";
  const bool per_lane = later.instruction.chip().isa.flags_per_lane;
  return fmt::format("Put {} for its pipe after the one that should come first, and {} before the other",
                     per_lane ? "set_intra_block" : "ffts_cross_core_sync",
                     per_lane ? "wait_intra_block" : "wait_flag_dev");
}

[[noreturn]] void report(const GlobalAccess& later, const GlobalAccess& earlier) {
  fail(later.instruction, "on {} of {} races with {} at {} on {} of {}: {}. {}", pipe_name(later.pipe),
       subcore_name(later.subcore), earlier.instruction.name, position(earlier.instruction.site),
       pipe_name(earlier.pipe), subcore_name(earlier.subcore), describe_conflict(later, earlier),
       remedy(later, earlier));
}

}  // namespace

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

void CoreRaces::add(const GlobalAccess& access, const VectorClock& known) {
  const auto may_be_running = [&](const GlobalAccess& earlier) {
    return earlier.number > known.ended[VectorClock::index(earlier.subcore, earlier.pipe)];
  };
  for (int other = 0; other < kSubcores; ++other) {
    if (other == access.subcore) continue;
    if (const GlobalAccess* earlier = histories_[other].find_race(access, may_be_running))
      report(access, *earlier);
  }
  histories_[access.subcore].keep_last(access);
}

void CoreRaces::sync_with_outside(int subcore) {
  for (int other = 0; other < kSubcores; ++other) {
    if (other != subcore) histories_[other] = {};
  }
}

}  // namespace tilestitch::tiles
