// Finds a deadlock that spans the threads of a Launch.
#pragma once

#include <atomic>

#include "tiles/cores/backoff.h"

namespace tilestitch::tiles {

// A thread that ran a core begins a new epoch before it next sleeps or
// leaves. One that then finds none of its cores runnable is stuck in that epoch. If all threads are stuck in
// the same epoch, each has seen everything that any core did, so no core can ever run.
class DeadlockDetector {
 public:
  uint32_t epoch() const { return word_.load().epoch; }

  void begin_epoch(int joining) {
    Word old = word_.load();
    while (
        !word_.compare_exchange_weak(old, {old.epoch + 1, static_cast<uint16_t>(old.threads + joining), 0})) {
    }
    if (sleepers_.load() == 0) return;
    wakeups_.fetch_add(1);
    Backoff::wake(wakeups_);
  }

  // At most once for each thread and epoch. True for the last thread.
  bool stuck_in(uint32_t epoch) {
    Word old = word_.load();
    do {
      if (old.epoch != epoch) return false;
    } while (!word_.compare_exchange_weak(old, {epoch, old.threads, static_cast<uint16_t>(old.stuck + 1)}));
    return old.stuck + 1 == old.threads;
  }

  void sleep(Backoff& backoff, uint32_t seen) {
    sleepers_.fetch_add(1);
    const uint32_t wakeups = wakeups_.load();
    if (epoch() == seen) backoff.pause(&wakeups_, wakeups);
    sleepers_.fetch_sub(1);
  }

 private:
  struct alignas(8) Word {
    uint32_t epoch;
    uint16_t threads, stuck;
  };

  std::atomic<Word> word_ = Word{};
  std::atomic<uint32_t> sleepers_ = 0, wakeups_ = 0;
};

}  // namespace tilestitch::tiles
