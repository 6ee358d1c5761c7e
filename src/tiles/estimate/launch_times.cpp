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

void LaunchTimes::Lows::add(int64_t value, double time) {
  while (!lows_.empty() && lows_.back().first >= value) lows_.pop_back();
  lows_.emplace_back(value, time);
}

double LaunchTimes::Lows::last_below(int64_t bound) const {
  const auto above = std::ranges::partition_point(lows_, [&](const auto& low) { return low.first < bound; });
  return above == lows_.begin() ? 0 : std::prev(above)->second;
}

void LaunchTimes::change(const void* word, int32_t before, double time) {
  const auto inside = enter_runtime();
  const std::lock_guard lock(mutex_);
  History& history = words_[word];
  history.time = std::max(history.time, time);
  history.values.add(before, history.time);
  history.negated_values.add(-int64_t{before}, history.time);
  history.last_with[before] = history.time;
}

// Here a core may run far ahead before its waiter looks, so the latest change need not be the one it waited
// for. That is the last change from a value that fails the test.
double LaunchTimes::holds_since(const void* word, Condition condition) {
  const auto inside = enter_runtime();
  const std::lock_guard lock(mutex_);
  History& history = words_[word];
  const int64_t value = condition.value;
  const auto fails = [&](int32_t seen) { return !Condition{condition.test, 0}.holds(seen); };
  return std::max({fails(-1) ? history.values.last_below(value) : 0,
                   fails(0) ? history.last_with[condition.value] : 0,
                   fails(1) ? history.negated_values.last_below(-value) : 0});
}

}  // namespace tilestitch::tiles
