#include "tiles/check/core_races.h"

namespace tilestitch::tiles {
namespace {

std::string remedy(const Touch& later, const Touch& earlier) {
  if (later.seat != 0 && earlier.seat != 0)
    return "Give each vector core its own part, chosen by get_subblockid(), or put a flag between them";
  const bool per_lane = later.instruction.chip().isa.flags_per_lane;
  return fmt::format("Put {} for its pipe after the one that should come first, and {} before the other",
                     per_lane ? "set_intra_block" : "ffts_cross_core_sync",
                     per_lane ? "wait_intra_block" : "wait_flag_dev");
}

[[noreturn]] void report(const Touch& later, const Touch& earlier) {
  fail(later.instruction, "on {} of {} races with {} at {} on {} of {}: {}. {}", pipe_name(later.pipe),
       seat_name(later.seat), earlier.instruction.name, position(earlier.instruction.site),
       pipe_name(earlier.pipe), seat_name(earlier.seat), describe_conflict(later, earlier),
       remedy(later, earlier));
}

}  // namespace

void CoreRaces::add(const Touch& touch, const Clock& known) {
  const auto may_be_running = [&](const Touch& earlier) {
    return earlier.number > known.ended[Clock::index(earlier.seat, earlier.pipe)];
  };
  for (int other = 0; other < kSubcores; ++other) {
    if (other == touch.seat) continue;
    if (const Touch* earlier = footprints_[other].find_race(touch, may_be_running)) report(touch, *earlier);
  }
  footprints_[touch.seat].keep_last(touch);
}

void CoreRaces::hear_from_outside(int seat) {
  for (int other = 0; other < kSubcores; ++other) {
    if (other != seat) footprints_[other] = {};
  }
}

}  // namespace tilestitch::tiles
