#include "tiles/check/pipe_history.h"

#include <algorithm>
#include <bit>

#include "tiles/check/races.h"
#include "tiles/cores/flags.h"

namespace tilestitch::tiles {
namespace {

// A pipe does not overlap an instruction with one that is this many accesses behind it.
constexpr size_t kPipeDepth = 256;

// A loop comes back to the same spans within this many accesses, as a rule.
constexpr ptrdiff_t kRecent = 8;

}  // namespace

const char* verb_of(const PipeHistory::Access& access) {
  return access.writes ? "writes" : "reads";
}

const char* participle_of(const PipeHistory::Access& access) {
  return access.writes ? "writing" : "reading";
}

const PipeHistory::Access* PipeHistory::List::find(const Access& access, uint32_t ended, size_t depth) const {
  if (accesses.empty() || accesses.back().issue.number <= ended) return nullptr;
  if (access.span.begin >= end || access.span.end() <= begin) return nullptr;
  for (auto earlier = accesses.rbegin(); earlier != accesses.rend() && depth > 0; ++earlier, --depth) {
    if (earlier->issue.number <= ended) break;
    const bool is_itself =
        earlier->issue.number == access.issue.number && earlier->issue.index() == access.issue.index();
    if (!is_itself && overlap(access.span, earlier->span)) return &*earlier;
  }
  return nullptr;
}

void PipeHistory::List::compact() {
  std::ranges::sort(accesses, [](const Access& a, const Access& b) {
    return a.span != b.span ? a.span < b.span : a.issue.number > b.issue.number;
  });
  const auto same_span = [](const Access& a, const Access& b) { return a.span == b.span; };
  accesses.erase(std::unique(accesses.begin(), accesses.end(), same_span), accesses.end());
  std::ranges::sort(accesses, {}, [](const Access& access) { return access.issue.number; });
  compacted = accesses.size();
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
  list.begin = std::min(list.begin, access.span.begin);
  list.end = std::max(list.end, access.span.end());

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
    report(
        {Rule::Race, access.issue.instruction, then.instruction.site},
        "takes a slot in {} that the other core may fill while {} at {} on {} is still {} it. Free a slot "
        "only once its last use has ended, with a flag from {} to {} before TFREE, and keep other tiles off "
        "the slots",
        describe_place(access, earlier), then.instruction.name, position(then.instruction.site),
        pipe_name(then.pipe), participle_of(earlier), pipe_name(then.pipe), pipe_name(access.issue.pipe));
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
