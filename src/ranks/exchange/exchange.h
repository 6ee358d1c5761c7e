// A rank's sends, receives and collectives, on either device. It lasts from run to run.
//
// A call starts when its task is ready, in any order, and its frames carry the number that it was written
// with. A send ends when its pieces are in the peer's mailbox, and a peer with nothing else to do empties
// that. So no send waits for its receive.
#pragma once

#include <functional>
#include <unordered_map>

#include "ranks/exchange/place.h"
#include "ranks/exchange/roll_call.h"
#include "ranks/exchange/transfer.h"
#include "schedule/messenger.h"
#include "schedule/spin_lock.h"

namespace tilestitch::ranks {

class Exchange final : public schedule::Messenger {
 public:
  // With no routes, it is a group of one.
  Exchange(schedule::Scheduler& scheduler, schedule::Cores& cores, schedule::Memory& memory,
           const Place& place);

  // Any thread may call it, before the task's views are touched. What it throws fails the run.
  using OnBegin = std::function<void(const schedule::Task&)>;

  // For the submitter. `log` may be null, and then `on_begin` is not called. Outside a run, no window is
  // touched.
  void begin_run(uint64_t run, ExchangeLog* log, OnBegin on_begin);
  void end_run();
  // Gives the call in these words its number.
  void number(uint64_t* words);

  // These two are for when all tasks have ended, and return early if the run fails.
  // A meeting of all ranks that sums the words. They must agree on the rest.
  void meet(Kind kind, int64_t count, Element element, schedule::Site site, std::vector<uint64_t>& words);
  // The run's last meeting. It fails the run on all ranks if any message was not received.
  void meet_at_end();

  void start(const schedule::Work& work) override;
  bool advance(schedule::LocalScheduler& local, bool is_idle) override;
  uint64_t roll() const override { return roll_call_.roll(); }
  void answer(int thread, uint64_t roll, const schedule::Task* waiting) override;
  bool expects_answer(int thread) const override { return roll_call_.expects_answer(thread); }

 private:
  struct Entry {
    Entry(uint64_t key, int rank, int ranks, std::optional<int> peer)
        : transfer(rank, ranks, peer), key(key) {}

    Transfer transfer;
    uint64_t key;
    int64_t began = 0;  // Only if there is a log.
    bool is_stirred = false;
  };

  struct Peer {
    Outbox outbox;
    Inbox inbox;
    std::vector<Entry*> senders;  // A heap: the first that was written is sent first.
    std::deque<std::string> unsent_reports;
    // The submitter's counts.
    uint64_t sends = 0;
    uint64_t receives = 0;

    void send_reports(uint64_t run);
  };

  int ranks() const { return static_cast<int>(peers_.size()); }
  Entry& entry_for(Kind kind, int peer, uint64_t number);
  bool step(schedule::LocalScheduler& local);
  bool take_ready();
  bool begin_ready();
  void queue_sends(Entry& entry);
  bool receive(int peer);
  bool send(int peer);
  void stir(Entry& entry);
  bool use_pieces(Entry& entry, schedule::LocalScheduler& local);
  void finish(const schedule::Work& work, schedule::LocalScheduler& local);
  bool abandon(schedule::LocalScheduler& local);
  bool unblock();
  void report();
  void judge(const std::vector<RollCall::Report>& reports);

  schedule::Scheduler& scheduler_;
  schedule::Cores& cores_;
  schedule::Memory& memory_;
  const int rank_;
  const std::unique_ptr<Mailbox> own_mailbox_;

  // The submitter's. It sets the meeting before it starts it.
  uint64_t collectives_ = 0;
  Call meeting_{};
  schedule::Site meeting_site_;
  std::atomic<bool> has_met_{false};

  // A lock of their own, since a thread that advances may hold the other for long.
  schedule::SpinLock ready_lock_;
  std::vector<schedule::Work> ready_;
  std::atomic<bool> has_ready_{false};

  schedule::SpinLock lock_;
  bool is_running_ = false;
  uint64_t run_ = 0;
  ExchangeLog* log_ = nullptr;
  OnBegin on_begin_;
  std::vector<Peer> peers_;
  std::vector<schedule::Work> starting_;  // Taken from ready_.
  std::unordered_map<uint64_t, Entry> entries_;
  std::vector<Entry*> stirred_;  // Something has arrived for them, or been sent.
  bool has_finished_any_ = false;
  int64_t stalled_since_ = 0;  // 0 while it gets on.
  RollCall roll_call_;
};

}  // namespace tilestitch::ranks
