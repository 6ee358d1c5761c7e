// The blocks that run on the chip at one time. If together they want more of HBM or of the L2 cache than
// there is, each gets an equal share or what it wants, and slows down to match.
#pragma once

#include <cstddef>
#include <vector>

#include "device/chips.h"

namespace tilestitch::cpu {

// A block, with the memory to itself.
struct BlockDemand {
  double cycles = 0;
  double l2_bytes = 0;  // All its traffic.
  double hbm_bytes = 0;
};

class SharedMemory {
 public:
  struct Ended {
    size_t id;
    double hbm_delay, l2_delay;  // The cycles that it has lost to each.
  };

  explicit SharedMemory(const Chip::Timing& timing);

  // When the next block ends, if no other starts before. Infinite if none runs.
  double next_end();

  // Neither may go back in time, or past next_end().
  void start(size_t id, const BlockDemand& demand, double time);
  void advance(double time, std::vector<Ended>& ended);

 private:
  struct Running {
    Ended block;
    double cycles_left;
    double hbm_rate, l2_rate;  // At full speed.
    double hbm_speed = 1;      // What HBM alone would allow.
    double speed = 1;
  };

  template <class Demand>
  double fair_share(double capacity, const Demand& demand_of) const;
  void share_out();
  void move_to(double time);

  const double hbm_capacity_, l2_capacity_;  // Bytes for each cycle.
  std::vector<Running> running_;
  double now_ = 0;
  double next_end_ = 0;
  bool has_changed_ = true;
};

}  // namespace tilestitch::cpu
