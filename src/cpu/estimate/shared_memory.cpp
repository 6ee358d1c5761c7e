#include "cpu/estimate/shared_memory.h"

#include <algorithm>
#include <limits>

namespace tilestitch::cpu {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// A block with less than this left has ended. It must exceed the rounding of the longest run's clock.
constexpr double kNegligibleCycles = 0.01;

}  // namespace

SharedMemory::SharedMemory(const Chip::Timing& timing)
    : hbm_capacity_(timing.hbm_rate * timing.clusters), l2_capacity_(timing.l2_rate * timing.clusters) {}

// The most that one block may have. What the modest leave goes to the others.
template <class Demand>
double SharedMemory::fair_share(double capacity, const Demand& demand_of) const {
  double wanted = 0;
  for (const Running& each : running_) wanted += demand_of(each);
  if (wanted <= capacity) return kUnlimited;
  double share = capacity / static_cast<double>(running_.size());
  for (;;) {
    double left = capacity, greedy = 0;
    for (const Running& each : running_) {
      const double demand = demand_of(each);
      left -= demand <= share ? demand : 0;
      greedy += demand <= share ? 0 : 1;
    }
    if (greedy == 0 || left / greedy <= share) return share;
    share = left / greedy;
  }
}

void SharedMemory::share_out() {
  const double hbm_share = fair_share(hbm_capacity_, [](const Running& each) { return each.hbm_rate; });
  for (Running& each : running_) each.hbm_speed = each.hbm_rate > hbm_share ? hbm_share / each.hbm_rate : 1;
  const auto l2_demand = [](const Running& each) { return each.l2_rate * each.hbm_speed; };
  const double l2_share = fair_share(l2_capacity_, l2_demand);
  next_end_ = kUnlimited;
  for (Running& each : running_) {
    each.speed = l2_demand(each) > l2_share ? l2_share / each.l2_rate : each.hbm_speed;
    next_end_ = std::min(next_end_, now_ + each.cycles_left / each.speed);
  }
  has_changed_ = false;
}

double SharedMemory::next_end() {
  if (has_changed_) share_out();
  return next_end_;
}

void SharedMemory::move_to(double time) {
  const double passed = time - now_;
  if (passed == 0) return;
  if (has_changed_) share_out();
  for (Running& each : running_) {
    each.cycles_left -= passed * each.speed;
    each.block.hbm_delay += passed * (1 - each.hbm_speed);
    each.block.l2_delay += passed * (each.hbm_speed - each.speed);
  }
  now_ = time;
}

void SharedMemory::start(size_t id, const BlockDemand& demand, double time) {
  move_to(time);
  const double cycles = std::max(demand.cycles, 1.0);
  running_.push_back({{id, 0, 0}, cycles, demand.hbm_bytes / cycles, demand.l2_bytes / cycles});
  has_changed_ = true;
}

void SharedMemory::advance(double time, std::vector<Ended>& ended) {
  move_to(time);
  const auto has_ended = [](const Running& each) { return each.cycles_left < kNegligibleCycles; };
  for (const Running& each : running_) {
    if (has_ended(each)) ended.push_back(each.block);
  }
  std::erase_if(running_, has_ended);
  has_changed_ = true;
}

}  // namespace tilestitch::cpu
