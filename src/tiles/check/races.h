// Races through global memory between the cores of one task: those of one block, and those of different ones.
#pragma once

#include <atomic>
#include <mutex>

#include "tiles/check/access_history.h"
#include "tiles/check/signals.h"

namespace tilestitch::tiles {

// The task's cores may use it at once.
class CoreRaces {
 public:
  explicit CoreRaces(const Signals& signals) : signals_(signals) {}

  // Reports the accesses of other cores that this one races with. `clocks` are its core's.
  void add(const GlobalAccess& access, const PipeClocks& clocks);

  // Grows with each access.
  uint64_t stamp() const { return stamp_; }

  // Reports what other cores have stored that a plain load does not see, since its core has had these bytes
  // in its cache since `cached_at`, or since they are still in the other's.
  void check_fresh(const GlobalAccess& load, uint64_t cached_at);

  // Two cores may be ordered through another rank, which is not known while they run. So what has ended
  // before a signal to a peer is taken to precede all that follows a later wait for one.
  void tell_peers(const BlockClocks& clocks);
  void hear_from_peers();

  // From now on nothing is reported, since the order of the cores is no longer known.
  void give_up(const Instruction& instruction, const char* reason);
  bool gave_up() const { return gave_up_; }

 private:
  bool may_be_relayed(const Issue& earlier) const;
  void report_race(const GlobalAccess& later, const GlobalAccess& earlier) const;

  const Signals& signals_;
  std::atomic<uint64_t> stamp_ = 0;
  std::atomic<bool> gave_up_ = false;
  std::mutex mutex_;
  std::optional<AccessHistory> history_;
  BlockClocks told_peers_, relayed_;
};

std::string remedy_between_cores(const Issue& later, const Issue& earlier);

}  // namespace tilestitch::tiles
