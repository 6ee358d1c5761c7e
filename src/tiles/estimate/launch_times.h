// When the flags and signals between the cores of one task would arrive on the chip, where all its blocks
// that wait for each other start together.
#pragma once

#include <compare>
#include <map>
#include <mutex>
#include <vector>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// One setting of a flag between cores.
struct TimedFlag {
  bool leaves_cluster;
  int sender;  // A subcore; or if it leaves the cluster, the group of all that must set it.
  int scope, id;
  uint32_t round;

  auto operator<=>(const TimedFlag&) const = default;
};

// Any thread may use it.
class LaunchTimes {
 public:
  void arrive(const TimedFlag& flag, double time);
  double last_arrival(const TimedFlag& flag);

  void change(const void* word, Change change, double time);
  // 0 if it held before any core of the task changed the word.
  double holds_since(const void* word, Condition condition);

 private:
  struct TimedChange {
    Change change;
    double time;  // By which the earlier changes have come too.
  };

  std::mutex mutex_;
  std::map<TimedFlag, double> flags_;
  std::map<const void*, std::vector<TimedChange>> words_;
};

}  // namespace tilestitch::tiles
