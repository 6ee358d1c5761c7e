#include "tiles/check/access_history.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

// About 100 MB.
constexpr size_t kMostIntervals = 1 << 20;

// Whether global memory now holds, from `begin` to `end`, what the earlier store wrote within one of its
// runs.
bool holds_same_values(const AccessHistory::Record& store, int64_t begin, int64_t end) {
  const Span& span = store.span;
  const int64_t run = span.count == 1 ? 0 : (begin - span.begin) / span.pitch;
  const std::string_view now = bytes_at(begin, end - begin);
  return store.stored.compare(run * span.bytes + begin - span.run(run), now.size(), now) == 0;
}

}  // namespace

AccessHistory::Conflicts AccessHistory::find_conflicts(const GlobalAccess& access,
                                                       const Filter& matters) const {
  Conflicts found;
  const auto note = [&](const Record& earlier) {
    const CallSite& site = earlier.issue.instruction.site;
    const auto is_same_line = [&](const GlobalAccess& each) {
      return each.issue.instruction.site.file == site.file && each.issue.instruction.site.line == site.line;
    };
    if (std::ranges::none_of(found.certain, is_same_line)) found.certain.push_back(earlier);
  };
  const bool stores = access.use == GlobalUse::Store;
  for (int64_t index = 0; index < access.span.count; ++index) {
    const int64_t begin = access.span.run(index);
    const int64_t end = begin + access.span.bytes;
    auto each = intervals_.upper_bound(begin);
    if (each != intervals_.begin() && std::prev(each)->second.end > begin) --each;
    for (; each != intervals_.end() && each->first < end; ++each) {
      const auto& [first, interval] = *each;
      if (const SharedRecord& store = interval.store; store && matters(*store)) {
        if (!stores || !holds_same_values(*store, std::max(first, begin), std::min(interval.end, end))) {
          note(*store);
        } else if (store->stamp >= access.began) {
          found.uncompared = *store;
        }
      }
      for (const SharedRecord& user : interval.users) {
        if (user->use != access.use && matters(*user)) note(*user);
      }
    }
  }
  return found;
}

bool AccessHistory::add(const GlobalAccess& access) {
  if (intervals_.size() >= kMostIntervals) return false;
  const Span& span = access.span;
  const auto record = std::make_shared<Record>(Record{access, added_++, {}});
  if (access.use == GlobalUse::Store) {
    record->stored.reserve(span.count * span.bytes);
    for (int64_t index = 0; index < span.count; ++index)
      record->stored += bytes_at(span.run(index), span.bytes);
  }
  const SharedRecord shared = record;
  for (int64_t index = 0; index < span.count; ++index)
    add_run(shared, span.run(index), span.run(index) + span.bytes);
  return true;
}

// `next` is the first interval from the address on. If the one before spans the address, its tail now is.
AccessHistory::Intervals::iterator AccessHistory::cut(Intervals::iterator next, int64_t address) {
  if (next == intervals_.begin() || std::prev(next)->second.end <= address) return next;
  Interval& head = std::prev(next)->second;
  const auto tail = intervals_.emplace_hint(next, address, head);
  head.end = address;
  return tail;
}

void AccessHistory::add_run(const SharedRecord& record, int64_t begin, int64_t end) {
  auto each = cut(intervals_.lower_bound(begin), begin);
  if (record->use == GlobalUse::Store) {
    auto after = each;
    while (after != intervals_.end() && after->first < end) ++after;
    intervals_.emplace_hint(intervals_.erase(each, cut(after, end)), begin, Interval{end, record, {}});
    return;
  }
  for (; begin < end; begin = each++->second.end) {
    if (each == intervals_.end() || each->first > begin) {
      const int64_t gap_end = each == intervals_.end() ? end : std::min(each->first, end);
      each = intervals_.emplace_hint(each, begin, Interval{gap_end, {}, {}});
    }
    if (each->second.end > end) cut(std::next(each), end);
    add_user(each->second, record);
  }
}

// A later use by the same pipe ends no sooner, so it stands for both.
void AccessHistory::add_user(Interval& interval, const SharedRecord& record) const {
  size_t alike = 0;
  for (SharedRecord& user : interval.users) {
    if (user->use != record->use || user->polls != record->polls) continue;
    const bool is_same_pipe = user->issue.is_of_core(record->issue) && user->issue.pipe == record->issue.pipe;
    if (is_same_pipe || ++alike == most_users_) {
      user = record;
      return;
    }
  }
  interval.users.push_back(record);
}

}  // namespace tilestitch::tiles
