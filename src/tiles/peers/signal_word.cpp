#include "tiles/peers/signal_word.h"

#include <algorithm>

namespace tilestitch::tiles {

void SignalWord::expect(const PeerEvent& write, const Moment& moment, bool is_whole_word) {
  has_known_values_ &= write.way == PeerEvent::Way::Notify && is_whole_word;
  if (!write.has_ticket() || (!writes_.empty() && writes_.back().ticket == write.number)) return;
  const bool adds = write.kind == PeerEvent::Kind::Add;
  only_adds_ &= adds;
  writes_.push_back({write.number, adds, static_cast<uint32_t>(write.value), {nullptr, moment}});
}

// Two additions may have reached memory in another order than their tickets, but either order could happen.
void SignalWord::sort() {
  std::ranges::sort(writes_, {}, &Write::ticket);
  uint32_t value = 0;
  for (size_t index = 0; index < writes_.size(); ++index) {
    Write& write = writes_[index];
    write.after = value = write.adds ? value + write.value : write.value;
    std::vector<size_t>& of_lane = writes_of_lane_[{write.news.moment.rank, write.news.moment.lane}];
    write.sum_of_lane = write.value + (of_lane.empty() ? 0 : writes_[of_lane.back()].sum_of_lane);
    of_lane.push_back(index);
  }
}

size_t SignalWord::count_before(uint64_t ticket) const {
  return std::ranges::lower_bound(writes_, ticket, {}, &Write::ticket) - writes_.begin();
}

void SignalWord::replay(const PeerEvent& write, const News& news) {
  writes_[count_before(write.number)].news = news;
  while (replayed_ < writes_.size() && writes_[replayed_].news.known) ++replayed_;
}

template <class Knows>
SignalWord::Heard SignalWord::heard(const Knows& knows) const {
  Heard heard = {writes_.size(), 0, 0};
  for (const auto& [lane, indices] : writes_of_lane_) {
    const auto next = std::ranges::partition_point(indices, knows);
    if (next != indices.end()) heard.first_new = std::min(heard.first_new, *next);
    if (next == indices.begin()) continue;
    heard.after_last = std::max(heard.after_last, next[-1] + 1);
    heard.sum += writes_[next[-1]].sum_of_lane;
  }
  return heard;
}

size_t SignalWord::count_needed(const PeerEvent& wait, const Moment& own, const Knowledge& known,
                                Budget& budget) const {
  const auto knows = [&](size_t index) {
    const Moment& moment = writes_[index].news.moment;
    const bool is_own = moment.rank == own.rank && moment.stage == own.stage && moment.lane == own.lane;
    return is_own ? moment.tick < own.tick : known.includes(moment);
  };
  budget.work(writes_of_lane_.size());
  const auto [first_new, after_last, sum] = heard(knows);
  const size_t seen = std::min(count_before(wait.number), replayed_);
  const auto holds = [&](uint32_t value) {
    return Condition{wait.test, wait.value}.holds(static_cast<int32_t>(value));
  };

  size_t count = seen;
  if (wait.kind == PeerEvent::Kind::Wait && has_known_values_ && only_adds_) {
    // Additions commute, so the waiter could have come before any that it does not know of.
    uint32_t value = sum;
    for (count = std::min(first_new, seen); count < seen && !holds(value); ++count) {
      budget.work(1);
      if (!knows(count)) value += writes_[count].value;
    }
  } else if (wait.kind == PeerEvent::Kind::Wait && has_known_values_) {
    count = std::min(after_last, seen);
    for (; count < seen && !holds(count == 0 ? 0 : writes_[count - 1].after); ++count) budget.work(1);
  }
  return count > first_new ? count : 0;
}

void SignalWord::tell(size_t count, Knowledge& listener, Budget& budget) {
  if (count < joined_count_) {
    // Each lane's last write stands for its earlier ones.
    for (const auto& [lane, indices] : writes_of_lane_) {
      const auto next = std::ranges::lower_bound(indices, count);
      if (next != indices.begin()) writes_[next[-1]].news.tell(listener, budget);
    }
    return;
  }
  const size_t old_size = joined_.size();
  for (; joined_count_ < count; ++joined_count_) writes_[joined_count_].news.tell(joined_, budget);
  joined_.settle();
  budget.keep((std::max(joined_.size(), old_size) - old_size) * sizeof(Moment));
  listener.add(joined_, budget);
}

}  // namespace tilestitch::tiles
