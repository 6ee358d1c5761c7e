#include "tiles/estimate/launch_times.h"

#include <algorithm>

namespace tilestitch::tiles {

void LaunchTimes::arrive(const TimedFlag& flag, double time) {
  const std::lock_guard lock(mutex_);
  double& last = flags_[flag];
  last = std::max(last, time);
}

double LaunchTimes::last_arrival(const TimedFlag& flag) {
  const std::lock_guard lock(mutex_);
  return flags_[flag];
}

void LaunchTimes::change(const void* word, Change change, double time) {
  const auto inside = enter_runtime();
  const std::lock_guard lock(mutex_);
  std::vector<TimedChange>& changes = words_[word];
  changes.push_back({change, changes.empty() ? time : std::max(time, changes.back().time)});
}

// Here a core may run far ahead before its waiter looks, so the latest change need not be the one it waited
// for.
double LaunchTimes::holds_since(const void* word, Condition condition) {
  const auto inside = enter_runtime();
  const std::lock_guard lock(mutex_);
  const std::vector<TimedChange>& changes = words_[word];
  const auto made_it_hold = [&](const TimedChange& each) { return !condition.holds(each.change.before); };
  const auto found = std::find_if(changes.rbegin(), changes.rend(), made_it_hold);
  return found == changes.rend() ? 0 : found->time;
}

}  // namespace tilestitch::tiles
