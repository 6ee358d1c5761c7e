// Carries out the tasks that need no core: sends, receives and collectives. It has no threads. The device's
// threads let it advance whenever they look for work, and tell it when they find none.
#pragma once

#include <atomic>

#include "schedule/work.h"

namespace tilestitch::schedule {

class LocalScheduler;

// Any thread may call it at any time.
class Messenger {
 public:
  // The task is ready. If this throws std::bad_alloc, it has not been taken.
  virtual void start(const Work& work) = 0;
  // Moves what can be moved, and finishes tasks through `local`. Returns whether it got anywhere.
  virtual bool advance(LocalScheduler& local, bool is_idle) = 0;

  // A deadlock is found by roll calls. A thread reads roll() before it looks for work, and answers if there
  // was none, or if its task still waits for a peer.
  virtual uint64_t roll() const = 0;
  virtual void answer(int thread, uint64_t roll, const Task* waiting) = 0;
  virtual bool expects_answer(int thread) const = 0;

  // A task has been run.
  void note_activity() {
    if (!was_active_.load()) was_active_.store(true);
  }

  bool has_tasks() const { return unfinished_.load() > 0; }

  // The submitter is waiting only so as not to run too far ahead. Returns whether it must go on, since the
  // ranks wait for what it has yet to submit.
  bool overrules_limit() {
    is_held_by_limit_.store(true);
    return lifts_limits_.load();
  }

 protected:
  ~Messenger() = default;

  std::atomic<int64_t> unfinished_{0};
  std::atomic<bool> was_active_{false};
  std::atomic<bool> is_held_by_limit_{false};
  std::atomic<bool> lifts_limits_{false};
};

}  // namespace tilestitch::schedule
