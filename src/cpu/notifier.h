// Lets idle workers sleep, and loses no wake-up. The prepare, check, commit protocol is Dmitry Vyukov's event
// count; handing the search over is as in the schedulers of Go and Taskflow.
//
// A worker is busy, searching (awake, and about to look for work) or sleeping. To fall asleep it calls
// prepare_wait(), then checks the queue once more, and then calls cancel_wait() or commit_wait(). The
// producer publishes a task, then loads `wake_at`, and calls wake() if the queue is that long.
//
// The claim: while a task is unclaimed and a worker sleeps, another is searching. All the operations are
// sequentially consistent, so take them in their one order, and follow the last searcher.
// - If it finds work, end_search() wakes a sleeper to search in its place.
// - If it goes to sleep, it stores `wake_at` and then checks the queue, while the producer stores the queue
//   and then loads `wake_at`. One of the two sees the other: the worker cancels, or the producer calls
//   wake().
// - wake() disarms `wake_at` before it looks at the workers, so it erases only the requests of sleepers
//   that it sees. It leaves a searcher behind, and the argument starts again with that one.
// A worker that queues work for others is a producer too: it stores its offer, and then calls notify(1).
// tests/cpp/cpu/notifier_test.cpp checks this in every interleaving.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tilestitch::cpu {

// The types are parameters so that the test can step them.
template <class AtomicWord, class Semaphore>
class BasicNotifier {
 public:
  static constexpr uint64_t kNever = UINT64_MAX;

  explicit BasicNotifier(AtomicWord& wake_at) : wake_at_(wake_at) { wake_at_.store(kNever); }

  // For the producer.
  void wake() {
    wake_at_.store(kNever);
    notify(1);
  }

  // For any thread. Wakes sleepers until this many workers are searching.
  void notify(uint64_t searchers) {
    uint64_t counts = counts_.load();
    while (counts % kSleeper < searchers && counts >= kSleeper) {
      const uint64_t woken = std::min(searchers - counts % kSleeper, counts / kSleeper);
      if (!counts_.compare_exchange_strong(counts, counts + woken * (kSearcher - kSleeper))) continue;
      for (uint64_t ticket = 0; ticket < woken; ++ticket) tickets_.post();
      return;
    }
  }

  // The rest is for workers.
  void begin_search() { counts_.fetch_add(kSearcher); }

  void end_search() {
    counts_.fetch_sub(kSearcher);
    notify(1);
  }

  // Asks to be woken when the queue has this length.
  void prepare_wait(uint64_t length) {
    counts_.fetch_add(kSleeper - kSearcher);
    wake_at_.store(length);
  }

  // The worker is searching again after this, as after commit_wait(). With no sleeper left to count off, it
  // has been counted as woken, and a ticket is on the way. It must not sleep for that one, which a newer
  // sleeper may take.
  void cancel_wait() {
    do {
      uint64_t counts = counts_.load();
      while (counts >= kSleeper) {
        if (counts_.compare_exchange_strong(counts, counts + kSearcher - kSleeper)) return;
      }
    } while (!tickets_.take_or_yield());
  }

  void commit_wait() { tickets_.wait(); }

  // Returns false if the time passed and nobody woke it.
  bool commit_wait_for(int64_t nanos) {
    if (tickets_.wait_for(nanos)) return true;
    cancel_wait();
    return false;
  }

 private:
  static constexpr uint64_t kSearcher = 1;
  static constexpr uint64_t kSleeper = uint64_t{1} << 32;

  AtomicWord& wake_at_;
  AtomicWord counts_{0};
  Semaphore tickets_;  // Sleepers are all alike, so any of them may take any ticket.
};

}  // namespace tilestitch::cpu
