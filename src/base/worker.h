// A thread that does jobs in the order in which they were posted.
#pragma once

#include <functional>
#include <memory>

namespace tilestitch {

// For a thread of ours: the host's signals are for the host's threads.
void leave_signals_to_host();

// For one thread at a time. A job may destroy it: the thread ends by itself when no job is left.
class Worker {
 public:
  Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // The first job starts the thread, and throws RunError if that fails. A job must not throw.
  void post(std::function<void()> job);

 private:
  struct Jobs;

  std::shared_ptr<Jobs> jobs_;  // The thread's too.
  bool has_thread_ = false;
};

}  // namespace tilestitch
