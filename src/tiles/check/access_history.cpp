#include "tiles/check/access_history.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

// For each use. Later accesses are still compared with these.
constexpr size_t kMostIntervals = 1 << 16;

}  // namespace

const GlobalAccess* AccessHistory::find_race(const GlobalAccess& access, const Filter& unordered) const {
  for (const GlobalUse use : {GlobalUse::Store, GlobalUse::Add, GlobalUse::Load}) {
    if (use == access.use && use != GlobalUse::Store) continue;
    for (int64_t index = 0; index < access.span.count; ++index) {
      if (const GlobalAccess* earlier = find_in_run(access, access.span.run(index), use, unordered))
        return earlier;
    }
  }
  return nullptr;
}

void AccessHistory::keep_first(const GlobalAccess& access) {
  for (int64_t index = 0; index < access.span.count; ++index) fill_gaps(access, access.span.run(index));
}

void AccessHistory::keep_last(const GlobalAccess& access) {
  Intervals& intervals = intervals_[static_cast<int>(access.use)];
  for (int64_t index = 0; index < access.span.count; ++index) {
    const int64_t begin = access.span.run(index);
    const auto first = cut(intervals, begin);
    intervals.erase(first, cut(intervals, begin + access.span.bytes));
    fill_gaps(access, begin);
  }
}

// The first interval that ends after the address.
AccessHistory::Intervals::const_iterator AccessHistory::first_after(const Intervals& intervals,
                                                                    int64_t address) {
  const auto next = intervals.upper_bound(address);
  return next != intervals.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

// Splits the interval that spans the address. Returns the first interval from there on.
AccessHistory::Intervals::iterator AccessHistory::cut(Intervals& intervals, int64_t address) {
  const auto next = intervals.lower_bound(address);
  if (next == intervals.begin() || std::prev(next)->second.end <= address) return next;
  auto& [begin, head] = *std::prev(next);
  const size_t kept = std::min<size_t>(address - begin, head.stored.size());
  Interval tail = {head.end, head.access, head.stored.substr(kept)};
  head = {address, head.access, head.stored.substr(0, kept)};
  return intervals.emplace_hint(next, address, std::move(tail));
}

const GlobalAccess* AccessHistory::find_in_run(const GlobalAccess& access, int64_t begin,
                                               GlobalUse earlier_use, const Filter& unordered) const {
  const int64_t end = begin + access.span.bytes;
  const bool both_store = access.use == earlier_use;
  const Intervals& intervals = intervals_[static_cast<int>(earlier_use)];
  for (auto each = first_after(intervals, begin); each != intervals.end() && each->first < end; ++each) {
    const auto& [first, interval] = *each;
    if (!unordered(interval.access)) continue;
    const int64_t shared = std::max(first, begin);
    const std::string_view now = bytes_at(shared, std::min(interval.end, end) - shared);
    if (!both_store || interval.stored.compare(shared - first, now.size(), now) != 0) return &interval.access;
  }
  return nullptr;
}

void AccessHistory::fill_gaps(const GlobalAccess& access, int64_t begin) {
  const int64_t end = begin + access.span.bytes;
  Intervals& intervals = intervals_[static_cast<int>(access.use)];
  for (auto next = first_after(intervals, begin); begin < end && intervals.size() < kMostIntervals; ++next) {
    const int64_t gap_end = next == intervals.end() ? end : std::min(next->first, end);
    if (begin < gap_end) {
      const std::string_view stored = access.use == GlobalUse::Store ? bytes_at(begin, gap_end - begin) : "";
      intervals.emplace_hint(next, begin, Interval{gap_end, access, std::string(stored)});
    }
    if (next == intervals.end()) return;
    begin = next->second.end;
  }
}

}  // namespace tilestitch::tiles
