#include "ranks/exchange/exchange.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include <tilestitch/error.h>

#include "schedule/local_scheduler.h"

namespace tilestitch::ranks {
namespace {

using schedule::LocalScheduler;
using schedule::Work;
using Held = std::lock_guard<schedule::SpinLock>;

std::unique_ptr<Mailbox> empty_mailbox() {
  std::unique_ptr<Mailbox> mailbox(new Mailbox);  // Its frames are not touched before they are needed.
  mailbox->written = mailbox->freed = 0;
  return mailbox;
}

int ranks_of(const Place& place) {
  return std::max(1, static_cast<int>(place.routes.size()));
}

template <class Entry>
bool is_written_later(const Entry* a, const Entry* b) {
  return a->transfer.work().node > b->transfer.work().node;
}

}  // namespace

Exchange::Exchange(schedule::Scheduler& scheduler, schedule::Cores& cores, schedule::Memory& memory,
                   const Place& place)
    : scheduler_(scheduler),
      cores_(cores),
      memory_(memory),
      rank_(place.rank),
      own_mailbox_(empty_mailbox()),
      roll_call_(cores.threads(), ranks_of(place)) {
  const auto own = reinterpret_cast<uint64_t>(own_mailbox_.get());
  for (int peer = 0; peer < ranks_of(place); ++peer) {
    const Route route = peer == rank_ ? Route{own, own} : place.routes[peer];
    peers_.push_back({Outbox(route, memory), Inbox(route, memory)});
  }
}

void Exchange::begin_run(uint64_t run, ExchangeLog* log, OnBegin on_begin) {
  const Held held(lock_);
  // A run that starts again has exchanged nothing, but its peers may have.
  if (run == 0 || run != run_) {
    run_ = run == 0 ? run_ + 1 : run;
    entries_.clear();
    roll_call_.begin_run();
    for (Peer& peer : peers_) peer.unsent_reports.clear();
  }
  for (Peer& peer : peers_) peer.sends = peer.receives = 0;
  collectives_ = 0;
  log_ = log;
  on_begin_ = std::move(on_begin);
  stalled_since_ = 0;
  was_active_ = true;
  lifts_limits_ = false;
  is_running_ = true;
  scheduler_.set_messenger(this);
}

void Exchange::end_run() {
  scheduler_.set_messenger(nullptr);
  const Held held(lock_);
  is_running_ = false;
}

void Exchange::number(uint64_t* words) {
  const Call call = call_in(words);
  Peer& peer = peers_[call.peer];
  uint64_t& count = call.is_collective()      ? collectives_
                    : call.kind == Kind::Send ? peer.sends
                                              : peer.receives;
  words[offsetof(Call, number) / sizeof(uint64_t)] = count++;
}

void Exchange::meet(Kind kind, int64_t count, Element element, schedule::Site site,
                    std::vector<uint64_t>& words) {
  if (scheduler_.failed()) return;
  const Region all{
      reinterpret_cast<int64_t>(words.data()), sizeof words[0], 1, {static_cast<int64_t>(words.size())}, {1}};
  meeting_ = {all, all, collectives_++, count, 0, kind, element};
  meeting_site_ = site;
  has_met_ = false;
  start({nullptr, 0, 0, 0});
  cores_.work_until({[this] { return has_met_.load(); }});
}

// A peer's frames all come before its last one, and each receive has had its send.
void Exchange::meet_at_end() {
  std::vector<uint64_t> unreceived{0};
  for (const Peer& peer : peers_) unreceived[0] += peer.sends - peer.receives;
  meet(Kind::End, 0, Element::UInt64, {}, unreceived);
  if (scheduler_.failed() || unreceived[0] == 0) return;
  {
    const Held held(lock_);
    receive(rank_);
    const auto is_earlier = [](const auto& a, const auto& b) { return a.first < b.first; };
    const auto first = std::min_element(entries_.begin(), entries_.end(), is_earlier);
    if (first != entries_.end()) {
      throw RunError(first->second.transfer.describe_unreceived() +
                     " was never received; each send needs its receive in the same run");
    }
  }
  // The rank that has the message fails, and so ends this wait.
  cores_.work_until({[this] { return scheduler_.failed(); }});
}

void Exchange::start(const Work& work) {
  const Held held(ready_lock_);
  ready_.push_back(work);
  ++unfinished_;
  has_ready_.store(true, std::memory_order_release);
}

void Exchange::answer(int thread, uint64_t roll, const schedule::Task* waiting) try {
  roll_call_.answer(thread, roll, waiting);
} catch (const std::bad_alloc&) {
  scheduler_.fail(std::current_exception());
}

// It goes on while pieces flow, but not once a task has ended, since that may have made work for the thread.
bool Exchange::advance(LocalScheduler& local, bool is_idle) {
  const std::unique_lock<schedule::SpinLock> held(lock_, std::try_to_lock);
  if (!held || !is_running_) return false;
  bool progressed = false;
  try {
    has_finished_any_ = false;
    while (!has_finished_any_ && !scheduler_.failed() && step(local)) progressed = true;
    if (is_idle && !progressed && !scheduler_.failed()) progressed = unblock();
  } catch (...) {
    scheduler_.fail(std::current_exception());
  }
  if (scheduler_.failed()) progressed |= abandon(local);
  if (progressed) note_activity();
  return progressed;
}

bool Exchange::step(LocalScheduler& local) {
  bool progressed = begin_ready();
  // Each rank begins with another peer, so that they do not all write to one.
  for (int turn = 1; turn <= ranks(); ++turn) progressed |= send((rank_ + turn) % ranks());
  bool has_received = false;
  for (int peer = 0; peer < ranks(); ++peer) has_received |= receive(peer);
  while (!stirred_.empty()) {
    Entry& entry = *stirred_.back();
    stirred_.pop_back();
    progressed |= use_pieces(entry, local);
  }
  for (Peer& peer : peers_) peer.inbox.free_room();
  if (progressed) stalled_since_ = 0;
  return progressed || has_received;
}

// A send to a peer and a receive from it count apart, but a piece comes with its sender's kind.
Exchange::Entry& Exchange::entry_for(Kind kind, int peer, uint64_t number) {
  const uint64_t stream =
      is_collective(kind) ? 0 : 1 + 2 * static_cast<uint64_t>(peer) + (kind == Kind::Send ? 1 : 0);
  const uint64_t key = number * (2 * kMostRanks + 1) + stream;
  const std::optional<int> only_peer = is_collective(kind) ? std::nullopt : std::optional<int>(peer);
  return entries_.try_emplace(key, key, rank_, ranks(), only_peer).first->second;
}

bool Exchange::take_ready() {
  if (!has_ready_.load(std::memory_order_acquire)) return false;
  const Held held(ready_lock_);
  starting_.swap(ready_);
  has_ready_.store(false, std::memory_order_relaxed);
  return true;
}

bool Exchange::begin_ready() {
  if (!take_ready()) return false;
  while (!starting_.empty()) {
    const Work work = starting_.back();
    const Call call = work.task != nullptr ? call_in(work.task->words) : meeting_;
    Entry& entry = entry_for(call.kind, call.peer, call.number);
    starting_.pop_back();
    if (log_ != nullptr) entry.began = schedule::now_nanos();
    if (has_two_views(call.kind)) memory_.refresh_region(call.from);
    memory_.refresh_region(call.to);
    const auto site = work.task != nullptr ? schedule::Site{work.task->file, work.task->line} : meeting_site_;
    entry.transfer.start(work, call, site, run_);
    if (log_ != nullptr && work.task != nullptr) on_begin_(*work.task);
    queue_sends(entry);
    stir(entry);
  }
  return true;
}

void Exchange::queue_sends(Entry& entry) {
  entry.transfer.for_each_receiver([&](int peer) {
    std::vector<Entry*>& senders = peers_[peer].senders;
    senders.push_back(&entry);
    std::push_heap(senders.begin(), senders.end(), is_written_later<Entry>);
  });
}

// Only one large piece at a time, so that what it has just read is still in the cache for the sum.
bool Exchange::send(int peer) {
  std::vector<Entry*>& senders = peers_[peer].senders;
  bool has_sent = false;
  while (!senders.empty()) {
    Entry& entry = *senders.front();
    if (!entry.transfer.send_to(peer, peers_[peer].outbox)) break;
    has_sent = true;
    stir(entry);
    if (!entry.transfer.has_sent_to(peer)) break;
    std::pop_heap(senders.begin(), senders.end(), is_written_later<Entry>);
    senders.pop_back();
  }
  return has_sent;
}

// Returns whether any piece has come. Frames of a run that failed are dropped.
bool Exchange::receive(int peer) {
  bool has_received = false;
  while (std::shared_ptr<const Frame> frame = peers_[peer].inbox.next()) {
    const Envelope& envelope = frame->envelope;
    if (envelope.content == Envelope::Content::Filler || envelope.run != run_) continue;
    if (envelope.content == Envelope::Content::Report) {
      roll_call_.add(peer, RollCall::Report::from_bytes({frame->bytes(), envelope.bytes}));
      continue;
    }
    Entry& entry =
        entry_for(envelope.kind == Kind::Send ? Kind::Receive : envelope.kind, peer, envelope.number);
    entry.transfer.add(peer, std::move(frame));
    if (entry.transfer.has_started()) stir(entry);
    has_received = true;
  }
  return has_received;
}

void Exchange::stir(Entry& entry) {
  if (entry.is_stirred) return;
  stirred_.push_back(&entry);
  entry.is_stirred = true;
}

bool Exchange::use_pieces(Entry& entry, LocalScheduler& local) {
  entry.is_stirred = false;
  Transfer& transfer = entry.transfer;
  const bool used = transfer.use_pieces();
  if (!transfer.is_round_over()) return used;
  if (transfer.begin_next_round()) {
    queue_sends(entry);
    stir(entry);
    return true;
  }
  memory_.refresh_region(transfer.call().to);
  const Work work = transfer.work();
  if (log_ != nullptr && work.task != nullptr) transfer.record(*log_, entry.began);
  entries_.erase(entry.key);
  finish(work, local);
  return true;
}

void Exchange::finish(const Work& work, LocalScheduler& local) {
  has_finished_any_ = true;
  --unfinished_;
  if (work.task != nullptr) return local.finish(work);
  has_met_ = true;
}

// After a failure no task becomes ready any more, but for one that another thread was just starting.
bool Exchange::abandon(LocalScheduler& local) {
  if (!has_tasks()) return false;
  stirred_.clear();
  for (Peer& peer : peers_) peer.senders.clear();
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const Transfer& transfer = entry->second.transfer;
    if (!transfer.has_started()) {
      ++entry;
      continue;
    }
    const Work work = transfer.work();
    try {
      if (log_ != nullptr && work.task != nullptr) transfer.record(*log_, entry->second.began);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the run has its cause of failure.
    }
    entry = entries_.erase(entry);
    finish(work, local);
  }
  do {
    for (const Work& work : starting_) finish(work, local);
    starting_.clear();
  } while (take_ready());
  return true;
}

// For a rank that has nothing to do: makes room for its peers, and finds out whether they are stuck too.
bool Exchange::unblock() {
  const int64_t now = schedule::now_nanos();
  if (stalled_since_ == 0) stalled_since_ = now;
  if (now - stalled_since_ < kSpillNanos) return false;
  bool has_spilled = false;
  for (Peer& peer : peers_) {
    if (!peer.inbox.is_crowded()) continue;
    peer.inbox.spill();
    has_spilled = true;
  }
  if (has_spilled) return true;

  if (roll_call_.needs_report(rank_, now, stalled_since_)) report();
  for (Peer& peer : peers_) peer.send_reports(run_);
  if (const auto reports = roll_call_.take_standstill(now)) judge(*reports);
  return false;
}

void Exchange::Peer::send_reports(uint64_t run) {
  for (; !unsent_reports.empty(); unsent_reports.pop_front()) {
    const std::string& report = unsent_reports.front();
    char* const room = outbox.reserve(report.size());
    if (room == nullptr) return;
    Envelope envelope{};
    envelope.run = run;
    envelope.content = Envelope::Content::Report;
    envelope.bytes = static_cast<uint32_t>(report.copy(room, report.size()));
    outbox.post(envelope);
  }
}

void Exchange::report() {
  std::vector<const Entry*> waiting;
  for (const auto& each : entries_) {
    if (each.second.transfer.has_started()) waiting.push_back(&each.second);
  }
  std::sort(waiting.rbegin(), waiting.rend(), is_written_later<Entry>);
  std::vector<std::string> waits = roll_call_.waiting_kernels();
  const size_t count = waits.size() + waiting.size();
  for (size_t i = 0; i < std::min(waiting.size(), kMostWaitsShown); ++i)
    waits.push_back(waiting[i]->transfer.describe_wait());

  // What is left to send will find room, since the peer makes some.
  const bool is_sending =
      std::any_of(peers_.begin(), peers_.end(), [](const Peer& peer) { return !peer.senders.empty(); });
  RollCall::Report own{was_active_.exchange(false) || is_sending || count == 0,
                       is_held_by_limit_.exchange(false), describe_waits(rank_, waits, count)};
  for (int peer = 0; peer < ranks(); ++peer) {
    if (peer != rank_) peers_[peer].unsent_reports.push_back(own.to_bytes());
  }
  roll_call_.add(rank_, std::move(own));
}

void Exchange::judge(const std::vector<RollCall::Report>& reports) {
  const auto is_held = [](const RollCall::Report& report) { return report.is_held_by_limit; };
  if (std::any_of(reports.begin(), reports.end(), is_held)) {
    lifts_limits_ = true;
    return;
  }
  throw RunError(describe_deadlock(reports), ErrorCode::Deadlock);
}

}  // namespace tilestitch::ranks
