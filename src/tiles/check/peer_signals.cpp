#include "tiles/check/peer_signals.h"

#include "tiles/check/cache_lines.h"

namespace tilestitch::tiles {
namespace {

constexpr int64_t kWordBytes = sizeof(int32_t);
constexpr const char* kOwnLineRemedy = "Give each signal a line of its own, or use NotifyOp::AtomicAdd";

}  // namespace

void PeerSignals::reset(Signals& signals) {
  signals_ = &signals;
  fenced_ = {};
  words_.clear();
  sets_.clear();
}

void PeerSignals::notify(const Issue& issue, int64_t word, int64_t line, SignalUse use,
                         const VectorClock& ended) {
  check_fence(issue, word, ended);
  fence(ended);  // It has one after its own store.
  words_.try_emplace(word, issue.instruction);
  if (use != SignalUse::Set) return;
  const auto [first, is_first] = sets_.try_emplace(word, Set{issue, line});
  if (is_first) return;
  const CallSite& earlier = first->second.issue.instruction.site;
  signals_->report_unless_taken(
      word, {issue.instruction, earlier, Severity::Warning,
             fmt::format("sets a word that was set at {}, and a peer is reported never to see a second Set. "
                         "Count with NotifyOp::AtomicAdd",
                         position(earlier))});
}

// A warning, since kernels that pass on hardware leave the dsb out.
void PeerSignals::check_fence(const Issue& issue, int64_t word, const VectorClock& ended) const {
  for (const pipe_t pipe : {PIPE_MTE3, PIPE_FIX}) {
    const int index = VectorClock::index(issue.subcore, pipe);
    const PipeHistory::Access* const store = history_.in_flight(index, /*writes=*/true, fenced_);
    const bool is_overtaken = history_.in_flight(index, /*writes=*/true, ended) != nullptr;
    if (store == nullptr || is_overtaken) continue;
    const Instruction& move = store->issue.instruction;
    signals_->report_unless_taken(
        word, {issue.instruction, move.site, Severity::Warning,
               fmt::format("may reach a peer before the data of {} at {} does. Put dsb(DSB_DDR) after the "
                           "barrier or flag that waits for that",
                           move.name, position(move.site))});
  }
}

std::optional<Instruction> PeerSignals::other_user(int64_t word, const Set& set) const {
  const int64_t end = set.line + kLineBytes;
  for (auto each = words_.lower_bound(set.line); each != words_.end() && each->first < end; ++each) {
    if (each->first != word) return each->second;
  }
  for (const Span& rest :
       {Span{set.line, word - set.line}, Span{word + kWordBytes, end - word - kWordBytes}}) {
    if (rest.bytes <= 0) continue;
    const std::vector<PipeHistory::Access> moves =
        history_.find_races({rest, set.issue, /*writes=*/true}, {});
    if (!moves.empty()) return moves.front().issue.instruction;
  }
  return std::nullopt;
}

void PeerSignals::check_lines() const {
  for (const auto& [word, set] : sets_) {
    if (const std::optional<Instruction> other = other_user(word, set)) {
      signals_->report_unless_taken(
          word,
          {set.issue.instruction, other->site, Severity::Error,
           fmt::format("writes back a whole 64-byte cache line, of which {} at {} uses another part, so "
                       "what a peer writes there may be lost. {}",
                       other->name, position(other->site), kOwnLineRemedy)});
    } else if (word != set.line) {
      signals_->report_unless_taken(
          word, {set.issue.instruction,
                 {},
                 Severity::Warning,
                 fmt::format("sets byte {} of a 64-byte cache line and writes it all back, so what another "
                             "rank writes before that byte may be lost. {}",
                             word - set.line, kOwnLineRemedy)});
    }
  }
}

}  // namespace tilestitch::tiles
