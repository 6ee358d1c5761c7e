#include "tiles/check/pipe_history.h"

#include <algorithm>
#include <bit>
#include <span>

#include "tiles/check/races.h"
#include "tiles/cores/flags.h"

namespace tilestitch::tiles {
namespace {

// A pipe does not overlap an instruction with one that is this many accesses behind it.
constexpr size_t kPipeDepth = 256;

// A loop comes back to the same spans within this many accesses, as a rule.
constexpr ptrdiff_t kRecent = 8;

constexpr size_t kAccessesInGroup = 16;

}  // namespace

const char* verb_of(const PipeHistory::Access& access) {
  return access.writes ? "writes" : "reads";
}

const char* participle_of(const PipeHistory::Access& access) {
  return access.writes ? "writing" : "reading";
}

const PipeHistory::Access* PipeHistory::List::find(const Access& access, uint32_t ended, size_t depth) const {
  if (accesses.empty() || accesses.back().issue.number <= ended) return nullptr;
  if (!hull.meets(access.span)) return nullptr;
  const size_t first = accesses.size() - std::min(depth, accesses.size());
  for (size_t end = accesses.size(); end > first && accesses[end - 1].issue.number > ended;) {
    if (const size_t skipped = skip(access.span, end); skipped > 0) {
      end -= skipped;
      continue;
    }
    const Access& earlier = accesses[--end];
    const bool is_itself =
        earlier.issue.number == access.issue.number && earlier.issue.index() == access.issue.index();
    if (!is_itself && overlap(access.span, earlier.span)) return &earlier;
  }
  return nullptr;
}

// How many of the accesses just before `end` are known to miss the span.
size_t PipeHistory::List::skip(const Span& span, size_t end) const {
  size_t skipped = 0;
  size_t size = kAccessesInGroup;
  for (const std::vector<Hull>& level : groups) {
    if (end % size != 0 || end / size > level.size() || level[end / size - 1].meets(span)) break;
    skipped = size;
    size *= 2;
  }
  return skipped;
}

// The most recent accesses may still change, so they are in no group.
void PipeHistory::List::group() {
  size_t grouped = groups.empty() ? 0 : groups[0].size() * kAccessesInGroup;
  for (; grouped + kAccessesInGroup + kRecent <= accesses.size(); grouped += kAccessesInGroup) {
    Hull around;
    for (const Access& access : std::span(accesses).subspan(grouped, kAccessesInGroup))
      around.cover({access.span.begin, access.span.end()});
    for (size_t height = 0;; ++height) {
      if (height == groups.size()) groups.emplace_back();
      std::vector<Hull>& level = groups[height];
      level.push_back(around);
      if (level.size() % 2 == 1) break;
      around.cover(level[level.size() - 2]);
    }
  }
}

void PipeHistory::List::compact() {
  std::ranges::sort(accesses, [](const Access& a, const Access& b) {
    return a.span != b.span ? a.span < b.span : a.issue.number > b.issue.number;
  });
  const auto same_span = [](const Access& a, const Access& b) { return a.span == b.span; };
  accesses.erase(std::unique(accesses.begin(), accesses.end(), same_span), accesses.end());
  std::ranges::sort(accesses, {}, [](const Access& access) { return access.issue.number; });
  compacted = accesses.size();
  groups.clear();
}

void PipeHistory::clear() {
  for (; used_ != 0; used_ &= used_ - 1) {
    for (List& list : lists_[std::countr_zero(used_)]) {
      list.accesses.clear();
      list = {std::move(list.accesses)};
    }
  }
}

void PipeHistory::add(const Access& access, const PipeClocks& clocks) {
  const Issue& issue = access.issue;
  if (issue.pipe == PIPE_S && !access.writes) return;  // The scalar unit has the value before it goes on.
  used_ |= 1U << issue.index();
  List& list = lists_[issue.index()][access.writes ? 1 : 0];
  std::vector<Access>& accesses = list.accesses;
  list.hull.cover({access.span.begin, access.span.end()});

  // A loop over the elements of a tile counts as one access.
  if (issue.pipe == PIPE_S && !accesses.empty()) {
    Access& last = accesses.back();
    const CallSite& site = last.issue.instruction.site;
    if (last.issue.number > clocks.scalar_published() && last.span.count == 1 && access.span.count == 1 &&
        last.span.end() == access.span.begin && site.line == issue.instruction.site.line &&
        site.file == issue.instruction.site.file) {
      last.span.bytes += access.span.bytes;
      return;
    }
  }
  const auto recent = accesses.end() - std::min(kRecent, std::ssize(accesses));
  // An instruction that works in place must still find the read before its own.
  const auto same = std::find_if(recent, accesses.end(), [&](const Access& each) {
    return each.span == access.span &&
           (access.writes || issue.pipe != PIPE_V || clocks.has_ended(each.issue, PIPE_V));
  });
  if (same != accesses.end()) accesses.erase(same);
  accesses.push_back(access);
  if (accesses.size() >= 2 * list.compacted + 64) list.compact();
  if (accesses.size() > kPipeDepth) list.group();
}

template <class Visit>
void PipeHistory::for_each_race(const Access& access, uint32_t indices, const VectorClock& known,
                                const Visit& visit) const {
  for (indices &= used_; indices != 0; indices &= indices - 1) {
    const int index = std::countr_zero(indices);
    const Access* earlier = lists_[index][1].find(access, known.ended[index], SIZE_MAX);
    if (earlier == nullptr && access.writes)
      earlier = lists_[index][0].find(access, known.ended[index], SIZE_MAX);
    if (earlier != nullptr) visit(*earlier);
  }
}

std::vector<PipeHistory::Access> PipeHistory::find_races(const Access& access,
                                                         const VectorClock& known) const {
  std::vector<Access> races;
  for_each_race(access, ~(1U << access.issue.index()), known,
                [&](const Access& earlier) { races.push_back(earlier); });
  return races;
}

void PipeHistory::report_race(const Access& access, const Access& earlier) const {
  const Issue& now = access.issue;
  const Issue& then = earlier.issue;
  const bool is_one_core = now.is_of_core(then);
  const auto pipe_of = [&](const Issue& issue) {
    return pipe_name(issue.pipe) + (is_one_core ? "" : std::string(" of ") + subcore_name(issue.subcore));
  };
  const std::string remedy = is_one_core ? fmt::format("Between them, put set_flag{0} and wait_flag{0}",
                                                       flag_name(then.pipe, now.pipe, 0))
                                         : remedy_between_cores(now, then);
  report({Rule::Race, now.instruction, then.instruction.site},
         "on {} races with {} at {} on {}: it {} bytes of {} that {} may still be {}. {}", pipe_of(now),
         then.instruction.name, position(then.instruction.site), pipe_of(then), verb_of(access),
         describe_place(access, earlier), then.instruction.name, participle_of(earlier), remedy);
}

void PipeHistory::check_arrival(const Access& access, const VectorClock& known_to_sender) const {
  const uint32_t own_pipes = ((1U << VectorClock::kPipes) - 1) << VectorClock::index(access.issue.subcore, 0);
  for_each_race(access, own_pipes, known_to_sender, [&](const Access& earlier) {
    const Issue& then = earlier.issue;
    if (then.instruction.opcode == access.issue.instruction.opcode) return;  // The sender wrote that too.
    const std::string remedy =
        then.pipe == access.issue.pipe
            ? "that use"
            : fmt::format("a flag from {} to {}", pipe_name(then.pipe), pipe_name(access.issue.pipe));
    report({Rule::Race, access.issue.instruction, then.instruction.site},
           "takes a slot in {} that the other core may fill while {} at {} on {} is still {} it. Free a slot "
           "only once its last use has ended, with {} before TFREE, and keep other tiles off the slots",
           describe_place(access, earlier), then.instruction.name, position(then.instruction.site),
           pipe_name(then.pipe), participle_of(earlier), remedy);
  });
}

const PipeHistory::Access* PipeHistory::find_on_pipe(const Access& access, bool earlier_writes,
                                                     const VectorClock& known) const {
  const int index = access.issue.index();
  return lists_[index][earlier_writes ? 1 : 0].find(access, known.ended[index], kPipeDepth);
}

int64_t PipeHistory::written_between(const Issue& earlier, const Issue& later) const {
  const std::vector<Access>& writes = lists_[later.index()][1].accesses;
  int64_t bytes = 0;
  for (auto each = writes.rbegin(); each != writes.rend() && each->issue.number > earlier.number; ++each) {
    if (each->issue.number < later.number) bytes += each->span.count * each->span.bytes;
  }
  return bytes;
}

const PipeHistory::Access* PipeHistory::in_flight(int index, bool writes, const VectorClock& known) const {
  const std::vector<Access>& accesses = lists_[index][writes ? 1 : 0].accesses;
  return accesses.empty() || accesses.back().issue.number <= known.ended[index] ? nullptr : &accesses.back();
}

std::string PipeHistory::describe_place(const Access& a, const Access& b) const {
  if (!location_) return "global memory";
  return fmt::format("the {} buffer near 0x{:x}", location_name(*location_),
                     std::max(a.span.begin, b.span.begin));
}

}  // namespace tilestitch::tiles
