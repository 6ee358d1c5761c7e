#include "tiles/peers/knowledge.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace tilestitch::tiles {
namespace {

// By rank and lane, with the latest first.
bool sorts_before(const Moment& a, const Moment& b) {
  return std::tie(a.rank, b.stage, a.lane, b.tick) < std::tie(b.rank, a.stage, b.lane, a.tick);
}

}  // namespace

void Knowledge::add(const Moment& moment) {
  // Lanes that have done nothing share one entry.
  moments_.push_back(moment.tick == 0 ? Moment{moment.rank, moment.stage, 0, 0} : moment);
}

void Knowledge::add(const Knowledge& other, Budget& budget) {
  budget.work(other.size());
  moments_.insert(moments_.end(), other.moments_.begin(), other.moments_.end());
  if (moments_.size() > 2 * settled_) settle();
}

void Knowledge::settle() {
  const auto added = moments_.begin() + static_cast<ptrdiff_t>(settled_);
  std::sort(added, moments_.end(), sorts_before);
  std::inplace_merge(moments_.begin(), added, moments_.end(), sorts_before);
  settled_ = 0;
  for (const Moment& moment : moments_) {
    const Moment* const last = settled_ == 0 ? nullptr : &moments_[settled_ - 1];
    const bool is_implied = last != nullptr && last->rank == moment.rank &&
                            (last->stage > moment.stage || last->lane == moment.lane);
    if (!is_implied) moments_[settled_++] = moment;
  }
  moments_.resize(settled_);
}

bool Knowledge::includes(const Moment& moment) const {
  const std::span<const Moment> of_rank(std::ranges::lower_bound(moments_, moment.rank, {}, &Moment::rank),
                                        std::ranges::upper_bound(moments_, moment.rank, {}, &Moment::rank));
  if (of_rank.empty()) return false;
  if (of_rank.front().stage != moment.stage) return of_rank.front().stage > moment.stage;
  const auto of_lane = std::ranges::lower_bound(of_rank, moment.lane, {}, &Moment::lane);
  return of_lane != of_rank.end() && of_lane->lane == moment.lane && of_lane->tick >= moment.tick;
}

}  // namespace tilestitch::tiles
