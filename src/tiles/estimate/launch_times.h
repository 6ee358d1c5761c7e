// When the flags and signals between the cores of one task would arrive on the chip, where all its blocks
// that wait for each other start together.
#pragma once

#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// One setting of a flag between cores.
struct TimedFlag {
  bool leaves_cluster;
  int sender;  // A subcore; or if it leaves the cluster, the group of all that must set it.
  int scope, id;
  uint32_t round;

  auto key() const { return std::tuple(leaves_cluster, sender, scope, id, round); }
  bool operator<(const TimedFlag& other) const { return key() < other.key(); }
};

// Any thread may use it.
class LaunchTimes {
 public:
  void arrive(const TimedFlag& flag, double time);
  double last_arrival(const TimedFlag& flag);

  void change(const void* word, int32_t before, double time);
  // 0 if it held before any core of the task changed the word.
  double holds_since(const void* word, Condition condition);

 private:
  // Finds the last of some numbers that was below a bound.
  class Lows {
   public:
    void add(int64_t value, double time);
    double last_below(int64_t bound) const;  // Its time, or 0.

   private:
    std::vector<std::pair<int64_t, double>> lows_;  // Those that are below all later ones, so in order.
  };

  // The values that a word has had, each with the time at which it was changed.
  struct History {
    double time = 0;  // Of the last change, by which the earlier ones have come too.
    Lows values, negated_values;
    std::map<int32_t, double> last_with;
  };

  std::mutex mutex_;
  std::map<TimedFlag, double> flags_;
  std::map<const void*, History> words_;
};

}  // namespace tilestitch::tiles
