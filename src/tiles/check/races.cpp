#include "tiles/check/races.h"

namespace tilestitch::tiles {
namespace {

// As many cores as can wait for each other. Among cores that never do, any two stand for all.
constexpr size_t kMostWaitingCores = 128;

const char* verb(GlobalUse use) {
  constexpr const char* kVerbs[] = {"loads", "stores", "adds to", "updates", "sets"};
  return kVerbs[static_cast<int>(use)];
}

std::string describe_core(const Issue& issue, const Issue& other) {
  if (issue.block != other.block) return fmt::format("in block {}", issue.block);
  return fmt::format("on {} of {}", pipe_name(issue.pipe), subcore_name(issue.subcore));
}

void report_cached(const GlobalAccess& later, const Issue& store) {
  report({Rule::CacheLine, later.issue.instruction, store.instruction.site},
         "{} {} bytes of global memory that {} at {} {} has left in that core's cache. Call dcci on them "
         "after the store, before that core signals",
         describe_core(later.issue, store), verb(later.use), store.instruction.name,
         position(store.instruction.site), describe_core(store, later.issue));
}

void report_uncompared(const Issue& later, const Issue& earlier) {
  report(
      {Rule::Limit, later.instruction, earlier.instruction.site, Severity::Warning},
      "{} stores the same bytes as {} at {} {}, which is a race unless their values are equal. Two threads "
      "made them at once, so that is not known. Check it with one thread",
      describe_core(later, earlier), earlier.instruction.name, position(earlier.instruction.site),
      describe_core(earlier, later));
}

}  // namespace

std::string remedy_between_cores(const Issue& later, const Issue& earlier) {
  if (later.block != earlier.block)
    return "Give each block its own part, add atomically, or put SYNCALL or a signal between them";
  if (later.subcore != 0 && earlier.subcore != 0)
    return "Give each vector core its own part, chosen by get_subblockid(), or put a flag between them";
  const bool per_lane = later.instruction.chip().isa.flags_per_lane;
  return fmt::format("Put {} for its pipe after the one that should come first, and {} before the other",
                     per_lane ? "set_intra_block" : "ffts_cross_core_sync",
                     per_lane ? "wait_intra_block" : "wait_flag_dev");
}

void CoreRaces::report_race(const GlobalAccess& later, const GlobalAccess& earlier) const {
  const Issue& first = earlier.issue;
  if (first.was_cached) return report_cached(later, first);
  const std::string race =
      fmt::format("{} races with {} at {} {}: it {} bytes of global memory that the other {}",
                  describe_core(later.issue, first), first.instruction.name, position(first.instruction.site),
                  describe_core(first, later.issue), verb(later.use), verb(earlier.use));
  if (const std::optional<Instruction> signal = signals_.overtaker_of(first)) {
    return report({Rule::Signal, later.issue.instruction, first.instruction.site},
                  "{}, and {} at {} can overtake that {}. {}", race, signal->name, position(signal->site),
                  first.instruction.name, remedy_for_overtaking(*signal, first.pipe));
  }
  report({Rule::Race, later.issue.instruction, first.instruction.site}, "{}. {}", race,
         remedy_between_cores(later.issue, first));
}

void CoreRaces::add(const GlobalAccess& access, const PipeClocks& clocks) {
  if (gave_up_) return;
  const auto may_be_running = [&](const GlobalAccess& earlier) {
    if ((access.polls && earlier.may_signal()) || (earlier.polls && access.may_signal())) return false;
    return !earlier.issue.is_of_core(access.issue) && !clocks.has_ended(earlier.issue, access.issue.pipe) &&
           !may_be_relayed(earlier.issue);
  };
  std::unique_lock lock(mutex_);
  if (!history_) history_.emplace(this_core().cluster != nullptr ? kMostWaitingCores : 2);
  const auto [races, uncompared] = history_->find_conflicts(access, may_be_running);
  const bool had_room = history_->add(access);
  stamp_ = history_->size();
  lock.unlock();

  for (const GlobalAccess& earlier : races) report_race(access, earlier);
  if (uncompared && races.empty()) report_uncompared(access.issue, uncompared->issue);
  if (!had_room) give_up(access.issue.instruction, "cuts global memory into too many pieces");
}

void CoreRaces::check_fresh(const GlobalAccess& load, uint64_t cached_at) {
  const auto is_unseen = [&](const AccessHistory::Record& store) {
    return !store.issue.is_of_core(load.issue) &&
           (store.stamp >= cached_at || store.issue.number == Issue::kNeverEnds);
  };
  std::vector<GlobalAccess> stores;
  std::unique_lock lock(mutex_);
  if (history_) stores = history_->find_conflicts(load, is_unseen).certain;
  lock.unlock();

  for (const GlobalAccess& each : stores) {
    const Issue& store = each.issue;
    if (store.number == Issue::kNeverEnds) {
      report_cached(load, store);
      continue;
    }
    report({Rule::CacheLine, load.issue.instruction, store.instruction.site},
           "{} may get old bytes from its core's cache, which held their line before {} at {} {} wrote them. "
           "Call dcci on them before the load",
           describe_core(load.issue, store), store.instruction.name, position(store.instruction.site),
           describe_core(store, load.issue));
  }
}

void CoreRaces::tell_peers(const BlockClocks& clocks) {
  const std::lock_guard lock(mutex_);
  merge(told_peers_, clocks);
}

void CoreRaces::hear_from_peers() {
  const std::lock_guard lock(mutex_);
  merge(relayed_, std::exchange(told_peers_, {}));
}

bool CoreRaces::may_be_relayed(const Issue& earlier) const {
  const auto clock = relayed_.find(earlier.block);
  return clock != relayed_.end() && earlier.number <= clock->second.ended[earlier.index()];
}

void CoreRaces::give_up(const Instruction& instruction, const char* reason) {
  if (gave_up_.exchange(true)) return;
  caution(Rule::Limit, instruction,
          "{}, so from here on races between this task's cores are not checked. Check it at a smaller size",
          reason);
}

}  // namespace tilestitch::tiles
