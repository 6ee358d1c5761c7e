#include "compile/parallel.h"

#include <sys/mman.h>

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include <tilestitch/error.h>

#include "base/process.h"

namespace tilestitch::compile {
namespace {

constexpr auto kPause = std::chrono::milliseconds(10);
// A thread's first exception allocates its thread-local state, and glibc ends the process if that fails. So
// this much is kept from the threads' stacks, and each thread allocates that state before it does any work.
constexpr size_t kMemoryToStart = 1 << 20;

class WorkerPool {
 public:
  WorkerPool(const std::vector<std::vector<size_t>>& after, const std::function<void(size_t)>& task,
             std::atomic<bool>& stop)
      : after_(after), task_(task), stop_(stop), states_(after.size(), State::Waiting), left_(after.size()) {}

  ~WorkerPool() {
    if (!workers_.empty()) stop_ = true;
  }

  // Starts as many of the threads as the system allows. False if that is none.
  bool start(size_t threads) {
    const std::scoped_lock lock(mutex_);
    void* kept = mmap(nullptr, kMemoryToStart, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (kept == MAP_FAILED) return false;
    try {
      while (workers_.size() < threads) workers_.emplace_back([this] { work(); });
    } catch (const std::exception&) {
      // Fewer will do.
    }
    munmap(kept, kMemoryToStart);
    return !workers_.empty();
  }

  void work() {
    std::unique_lock lock(mutex_);
    std::current_exception();  // See kMemoryToStart.
    while (!is_over()) {
      size_t index = 0;
      while (index < states_.size() && !is_ready(index)) ++index;
      if (index == states_.size()) {
        changed_.wait_for(lock, kPause);
        continue;
      }
      states_[index] = State::Running;
      lock.unlock();
      attempt(index);
      lock.lock();
      states_[index] = State::Ended;
      --left_;
      changed_.notify_all();
    }
  }

  // False once there is nothing more to wait for.
  bool pause() {
    std::unique_lock lock(mutex_);
    return !changed_.wait_for(lock, kPause, [&] { return is_over(); });
  }

  void finish() {
    workers_.clear();
    if (failure_) std::rethrow_exception(failure_);
    if (stop_) throw Stopped{};
  }

 private:
  enum class State { Waiting, Running, Ended };

  bool is_over() const { return left_ == 0 || stop_; }

  bool is_ready(size_t index) const {
    const auto has_ended = [&](size_t earlier) { return states_[earlier] == State::Ended; };
    return states_[index] == State::Waiting && std::ranges::all_of(after_[index], has_ended);
  }

  void attempt(size_t index) {
    try {
      task_(index);
    } catch (const Stopped&) {
      stop_ = true;
    } catch (const std::exception&) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      stop_ = true;
    }
  }

  const std::vector<std::vector<size_t>>& after_;
  const std::function<void(size_t)>& task_;
  std::atomic<bool>& stop_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<State> states_;
  size_t left_;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;  // Last, so that they are joined first.
};

}  // namespace

void refuse_forked_child(pid_t parent) {
  if (getpid() == parent) return;
  throw CompileError("this build belongs to the process that forked this one; start it again",
                     ErrorCode::Forked);
}

void run_in_parallel(const std::vector<std::vector<size_t>>& after, size_t threads, std::atomic<bool>& stop,
                     const std::function<void(size_t)>& task, const std::function<void()>& meanwhile) {
  // A child that `meanwhile` forks has none of the threads, and may find the mutex locked: it leaves them be.
  const pid_t process = getpid();
  const auto dispose = [process](WorkerPool* pool) {
    if (getpid() == process) delete pool;
  };
  const std::unique_ptr<WorkerPool, decltype(dispose)> pool(new WorkerPool(after, task, stop), dispose);
  if (!pool->start(std::min(threads, after.size()))) pool->work();
  while (pool->pause()) {
    if (meanwhile) meanwhile();
    refuse_forked_child(process);
  }
  pool->finish();
}

}  // namespace tilestitch::compile
