#include "tiles/peers/replay.h"

#include <algorithm>
#include <deque>

#include "tiles/peers/signal_word.h"

namespace tilestitch::tiles {
namespace {

using Kind = PeerEvent::Kind;

constexpr int64_t kSignalBytes = sizeof(int32_t);
// Stands for the last tick that a lane has come to.
constexpr uint32_t kLatestTick = UINT32_MAX;

// Each strand runs until it needs an event that has not been replayed, and sleeps until that has.
class Replay {
 public:
  explicit Replay(const std::vector<Strands>& logs);
  Replayed run();

 private:
  struct Cursor {
    int32_t rank;
    uint32_t strand;
    size_t next = 0;
  };
  using Sleepers = std::vector<Cursor>;

  struct Lane {
    uint32_t tick = 0;
    std::map<uint32_t, std::shared_ptr<Knowledge>> known;  // From each of these ticks on.
    bool has_ended = false;                                // Only of an exchange.
    Sleepers followers;
  };

  // How far one rank has come. Its lanes are those of its current stage.
  struct Rank {
    uint32_t stage = 0;
    uint32_t next_strand = 0, running = 0;
    std::shared_ptr<const Knowledge> known;  // As the stage began.
    std::map<uint32_t, Lane> lanes;
    std::optional<Cursor> waiter;  // Its kernel, if that sleeps on a word.
  };

  struct Meeting {
    int absent = 0;
    Knowledge known;
    Sleepers sleepers;
  };

  template <class Visit>
  void for_each_event(const Visit& visit) const;
  template <class Visit>
  void for_each_word(const Span& span, const Visit& visit);
  void find_words();

  void begin_stage(int32_t rank);
  void advance(Cursor cursor, bool is_forced);
  bool step(const Cursor& cursor, const PeerEvent& event, bool is_forced);
  void access(const Cursor& cursor, const PeerEvent& event);
  bool wait(const Cursor& cursor, const PeerEvent& event, bool is_forced);
  bool force_earliest_wait();
  void wake(Sleepers& sleepers);
  void wake_waiters();

  const PeerEvent& event_at(const Cursor& cursor) const {
    return logs_[cursor.rank][cursor.strand].events[cursor.next];
  }
  News news_of(int32_t rank, uint32_t lane, uint32_t tick);
  template <class Tell>
  void learn(int32_t rank, uint32_t lane, const Tell& tell);

  const std::vector<Strands>& logs_;
  Budget budget_;
  WindowHistory history_{budget_};
  std::vector<Rank> ranks_;
  std::map<int64_t, SignalWord> words_;
  std::map<std::pair<uint32_t, uint64_t>, Meeting> meetings_;  // By stream and number.
  std::deque<Cursor> ready_;
  bool has_signalled_ = false;  // Since the waiters were last woken.
};

Replay::Replay(const std::vector<Strands>& logs) : logs_(logs), ranks_(logs.size()) {}

template <class Visit>
void Replay::for_each_event(const Visit& visit) const {
  for (int32_t rank = 0; rank < std::ssize(logs_); ++rank) {
    for (const Strand& strand : logs_[rank]) {
      for (const PeerEvent& event : strand.events)
        visit(event, Moment{rank, strand.stage, event.lane, event.tick});
    }
  }
}

template <class Visit>
void Replay::for_each_word(const Span& span, const Visit& visit) {
  for (int64_t index = 0; index < span.count; ++index) {
    budget_.work(1);
    const int64_t begin = span.run(index);
    for (auto each = words_.upper_bound(begin - kSignalBytes);
         each != words_.end() && each->first < begin + span.bytes; ++each) {
      budget_.work(1);
      visit(each->first, each->second);
    }
  }
}

void Replay::find_words() {
  bool has_polls = false;
  for_each_event([&](const PeerEvent& event, const Moment&) { has_polls |= event.kind == Kind::Poll; });
  for_each_event([&](const PeerEvent& event, const Moment&) {
    if (event.kind != Kind::Wait && !(has_polls && event.may_be_flag())) return;
    for (int64_t index = 0; index < event.span.count; ++index) {
      for (int64_t offset = 0; offset < event.span.bytes; offset += kSignalBytes) {
        if (words_.try_emplace(event.span.run(index) + offset).second) budget_.keep(sizeof(SignalWord));
      }
    }
  });
  for_each_event([&](const PeerEvent& event, const Moment& moment) {
    if (!event.writes()) return;
    for_each_word(event.span, [&](int64_t place, SignalWord& word) {
      budget_.keep(sizeof event);
      word.expect(event, moment, /*is_whole_word=*/place == event.span.begin);
    });
  });
  for (auto& [place, word] : words_) word.sort();
}

Replayed Replay::run() try {
  find_words();
  for_each_event([&](const PeerEvent& event, const Moment&) {
    if (event.kind == Kind::Begin) ++meetings_[{event.source, event.number}].absent;
  });
  for (int32_t rank = 0; rank < std::ssize(ranks_); ++rank) begin_stage(rank);
  do {
    for (; !ready_.empty(); ready_.pop_front()) {
      advance(ready_.front(), /*is_forced=*/false);
      wake_waiters();
    }
  } while (force_earliest_wait());
  return {history_.races(), /*is_whole=*/true};
} catch (const Budget::Spent&) {
  return {history_.races(), /*is_whole=*/false};
}

// Plain C++ is noted some time after it has run, so a poll may seem to have seen a store that follows it.
bool Replay::force_earliest_wait() {
  Rank* earliest = nullptr;
  uint64_t ticket = UINT64_MAX;
  for (Rank& rank : ranks_) {
    if (!rank.waiter || event_at(*rank.waiter).number >= ticket) continue;
    earliest = &rank;
    ticket = event_at(*rank.waiter).number;
  }
  if (earliest == nullptr) return false;
  advance(*std::exchange(earliest->waiter, std::nullopt), /*is_forced=*/true);
  wake_waiters();
  return true;
}

void Replay::wake(Sleepers& sleepers) {
  ready_.insert(ready_.end(), sleepers.begin(), sleepers.end());
  sleepers = {};
}

void Replay::wake_waiters() {
  if (!std::exchange(has_signalled_, false)) return;
  for (Rank& rank : ranks_) {
    if (rank.waiter) ready_.push_back(*std::exchange(rank.waiter, std::nullopt));
  }
}

void Replay::begin_stage(int32_t rank) {
  Rank& state = ranks_[rank];
  const Strands& strands = logs_[rank];
  if (state.next_strand == strands.size()) return;
  const auto known = std::make_shared<Knowledge>();
  if (state.known) known->add(*state.known, budget_);
  for (const auto& [number, lane] : state.lanes) {
    if (!lane.known.empty()) known->add(*lane.known.rbegin()->second, budget_);
  }
  state.stage = strands[state.next_strand].stage;
  known->add({rank, state.stage, 0, 0});
  known->settle();
  budget_.keep(known->size() * sizeof(Moment));
  state.known = known;
  state.lanes.clear();
  while (state.next_strand < strands.size() && strands[state.next_strand].stage == state.stage) {
    ready_.push_back({rank, state.next_strand++});
    ++state.running;
  }
}

void Replay::advance(Cursor cursor, bool is_forced) {
  const std::vector<PeerEvent>& events = logs_[cursor.rank][cursor.strand].events;
  for (; cursor.next < events.size(); ++cursor.next) {
    if (!step(cursor, events[cursor.next], std::exchange(is_forced, false))) return;
  }
  Rank& rank = ranks_[cursor.rank];
  if (!events.empty()) {
    Lane& lane = rank.lanes[events.back().lane];
    lane.has_ended = true;
    wake(lane.followers);
  }
  if (--rank.running == 0) begin_stage(cursor.rank);
}

News Replay::news_of(int32_t rank, uint32_t lane, uint32_t tick) {
  Rank& state = ranks_[rank];
  const Lane& own = state.lanes[lane];
  const auto later = own.known.upper_bound(tick);
  return {later == own.known.begin() ? state.known : std::prev(later)->second,
          {rank, state.stage, lane, std::min(tick, own.tick)}};
}

// What the lane knew at its earlier ticks stays as it was, for those that hear of them later.
template <class Tell>
void Replay::learn(int32_t rank, uint32_t lane, const Tell& tell) {
  Lane& own = ranks_[rank].lanes[lane];
  const News before = news_of(rank, lane, kLatestTick);
  std::shared_ptr<Knowledge>& known = own.known[own.tick + 1];
  const size_t old_size = known ? known->size() : 0;
  if (!known) known = std::make_shared<Knowledge>(*before.known);
  tell(*known);
  known->settle();
  budget_.work(known->size());
  budget_.keep((std::max(known->size(), old_size) - old_size) * sizeof(Moment));
}

// False if the strand now sleeps.
bool Replay::step(const Cursor& cursor, const PeerEvent& event, bool is_forced) {
  const int32_t rank = cursor.rank;
  const auto hear_of_source = [&](uint32_t tick) {
    const News news = news_of(rank, event.source, tick);
    learn(rank, event.lane, [&](Knowledge& known) { news.tell(known, budget_); });
  };
  switch (event.kind) {
    case Kind::Load:
    case Kind::Store:
    case Kind::Add:
      access(cursor, event);
      break;
    case Kind::Poll:
    case Kind::Wait:
      return wait(cursor, event, is_forced);
    case Kind::Learn:
      hear_of_source(static_cast<uint32_t>(event.number));
      break;
    case Kind::Follow:
      if (Lane& source = ranks_[rank].lanes[event.source]; !source.has_ended) {
        source.followers.push_back(cursor);
        return false;
      }
      hear_of_source(kLatestTick);
      break;
    case Kind::Begin: {
      Meeting& meeting = meetings_[{event.source, event.number}];
      news_of(rank, event.lane, kLatestTick).tell(meeting.known, budget_);
      if (--meeting.absent > 0) break;
      budget_.keep(meeting.known.size() * sizeof(Moment));
      wake(meeting.sleepers);
      break;
    }
    case Kind::End: {
      Meeting& meeting = meetings_[{event.source, event.number}];
      if (meeting.absent > 0) {
        meeting.sleepers.push_back(cursor);
        return false;
      }
      learn(rank, event.lane, [&](Knowledge& known) { known.add(meeting.known, budget_); });
      break;
    }
  }
  return true;
}

void Replay::access(const Cursor& cursor, const PeerEvent& event) {
  ranks_[cursor.rank].lanes[event.lane].tick = event.tick;
  const News news = news_of(cursor.rank, event.lane, event.tick);
  history_.add({&event, news.moment, cursor.strand}, *news.known);
  if (!event.has_ticket()) return;
  for_each_word(event.span, [&](int64_t /*place*/, SignalWord& word) {
    word.replay(event, news);
    has_signalled_ = true;
  });
}

bool Replay::wait(const Cursor& cursor, const PeerEvent& event, bool is_forced) {
  Rank& rank = ranks_[cursor.rank];
  bool is_ready = true;
  for_each_word(event.span,
                [&](int64_t /*place*/, SignalWord& word) { is_ready &= word.is_ready_for(event); });
  if (!is_ready && !is_forced) {
    rank.waiter = cursor;
    return false;
  }
  const Moment own = {cursor.rank, rank.stage, event.lane, event.tick};
  for_each_word(event.span, [&](int64_t /*place*/, SignalWord& word) {
    const size_t count = word.count_needed(event, own, *news_of(own.rank, own.lane, own.tick).known, budget_);
    if (count > 0) learn(own.rank, own.lane, [&](Knowledge& known) { word.tell(count, known, budget_); });
  });
  rank.lanes[event.lane].tick = event.tick;
  if (event.kind == Kind::Poll) access(cursor, event);
  return true;
}

}  // namespace

Replayed replay(const std::vector<Strands>& logs) {
  return Replay(logs).run();
}

}  // namespace tilestitch::tiles
