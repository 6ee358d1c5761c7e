#include "base/worker.h"

#include <signal.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include <fmt/core.h>
#include <tilestitch/error.h>

namespace tilestitch {

void leave_signals_to_host() {
  sigset_t mask;
  sigfillset(&mask);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF})
    sigdelset(&mask, signal);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

struct Worker::Jobs {
  // Null once there will be no more.
  std::function<void()> take() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [this] { return is_closed || !waiting.empty(); });
    if (waiting.empty()) return nullptr;
    std::function<void()> job = std::move(waiting.front());
    waiting.pop_front();
    return job;
  }

  void serve() {
    leave_signals_to_host();
    while (const std::function<void()> job = take()) job();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> waiting;
  bool is_closed = false;
};

Worker::Worker() : jobs_(std::make_shared<Jobs>()) {}

Worker::~Worker() {
  {
    const std::lock_guard lock(jobs_->mutex);
    jobs_->is_closed = true;
  }
  jobs_->changed.notify_one();
}

void Worker::post(std::function<void()> job) {
  try {
    if (!has_thread_) std::thread([jobs = jobs_] { jobs->serve(); }).detach();
    has_thread_ = true;
  } catch (const std::system_error& error) {
    throw RunError(
        fmt::format("cannot start the thread for started runs: {}; call the program instead", error.what()));
  }
  {
    const std::lock_guard lock(jobs_->mutex);
    jobs_->waiting.push_back(std::move(job));
  }
  jobs_->changed.notify_one();
}

}  // namespace tilestitch
