#include "tiles/check/signals.h"

#include <algorithm>

#include "tiles/cores/flags.h"

namespace tilestitch::tiles {
namespace {

// Of all the stages of one word: about 2 MB.
constexpr size_t kMostClocksKept = 1 << 14;

}  // namespace

std::string remedy_for_overtaking(const Instruction& signal, pipe_t pipe) {
  return fmt::format("Before {0}, put pipe_barrier(PIPE_ALL), or set_flag{1} and wait_flag{1}", signal.name,
                     flag_name(pipe, PIPE_S, 0));
}

void Signals::Word::add_stage(const Change& change, const BlockClocks& sent) {
  const auto turns = [&] {
    const int32_t first = stages.front().value;
    return first < change.before ? change.after < change.before
                                 : first > change.before && change.after > change.before;
  };
  if (stages.empty() || stages.back().value != change.before || turns()) stages = {{change.before, clocks}};
  merge(clocks, sent);
  stages.push_back({change.after, clocks});
  while (stages.size() * clocks.size() > kMostClocksKept) stages.pop_front();
}

const BlockClocks& Signals::Word::clocks_when(const Condition& awaited) const {
  if (stages.empty() || !awaited.holds(stages.back().value)) return clocks;
  // Since the values are sorted, this leaves out what held only before they passed the awaited one.
  const bool ends_above = stages.back().value > awaited.value;
  const auto is_too_early = [&](const Stage& stage) {
    const bool has_crossed = (stage.value > awaited.value) != ends_above;
    return !awaited.holds(stage.value) || (awaited.test == pto::comm::WaitCmp::NE && has_crossed);
  };
  return std::ranges::partition_point(stages, is_too_early)->clocks;
}

void Signals::send(int64_t begin, int64_t bytes, const BlockClocks& clocks, std::optional<Change> change) {
  const std::lock_guard lock(mutex_);
  Word& word = words_[begin];
  word.end = std::max(word.end, begin + bytes);
  if (change && word.clocks.size() <= kMostBlocksKnown) return word.add_stage(*change, clocks);
  word.stages.clear();
  merge(word.clocks, clocks);
}

BlockClocks Signals::take(int64_t begin, int64_t bytes, std::optional<Condition> awaited) {
  const std::lock_guard lock(mutex_);
  BlockClocks clocks;
  for (auto each = words_.upper_bound(begin - kMostBytes);
       each != words_.end() && each->first < begin + bytes; ++each) {
    Word& word = each->second;
    if (word.end <= begin) continue;
    word.was_taken = true;
    merge(clocks, awaited && each->first == begin ? word.clocks_when(*awaited) : word.clocks);
  }
  return clocks;
}

void Signals::arrive(const Meeting& meeting, const BlockClocks& clocks) {
  const std::lock_guard lock(mutex_);
  merge(meetings_[meeting], clocks);
}

BlockClocks Signals::arrived(const Meeting& meeting) const {
  const std::lock_guard lock(mutex_);
  return meetings_.at(meeting);
}

void Signals::add_early(const Early& early) {
  const std::lock_guard lock(mutex_);
  early_.insert_or_assign({early.signal.block, early.signal.subcore}, early);
}

std::optional<Instruction> Signals::overtaker_of(const Issue& move) const {
  const std::lock_guard lock(mutex_);
  const auto found = early_.find({move.block, move.subcore});
  if (found == early_.end() || move.pipe == PIPE_S) return std::nullopt;
  const Early& early = found->second;
  if (move.number <= early.ended.ended[move.index()] || move.number > early.issued.ended[move.index()])
    return std::nullopt;
  return early.signal.instruction;
}

void Signals::report_unless_taken(int64_t word, Fault fault) {
  const auto is_same = [&](const Fault& known) {
    return known.signal.site.line == fault.signal.site.line &&
           known.signal.site.file == fault.signal.site.file && known.problem == fault.problem;
  };
  const std::lock_guard lock(mutex_);
  std::vector<Fault>& faults = words_.at(word).faults;
  if (std::ranges::none_of(faults, is_same)) faults.push_back(std::move(fault));
}

void Signals::check_untaken() const {
  for (const auto& [address, word] : words_) {
    if (word.was_taken) continue;
    for (const Fault& fault : word.faults)
      report({Rule::Signal, fault.signal, fault.other, fault.severity}, "{}", fault.problem);
  }
}

}  // namespace tilestitch::tiles
