#include "compile/parallel.h"

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "base/process.h"

namespace tilestitch::compile {
namespace {

constexpr auto kPause = std::chrono::milliseconds(10);

class WorkerPool {
 public:
  WorkerPool(const std::vector<std::vector<size_t>>& after, std::atomic<bool>& stop)
      : stop_(stop), waits_(after.size()), followers_(after.size()), left_(after.size()) {
    for (size_t index = 0; index < after.size(); ++index) {
      waits_[index] = after[index].size();
      for (const size_t earlier : after[index]) followers_[earlier].push_back(index);
      if (after[index].empty()) ready_.insert(index);
    }
  }

  void work(const std::function<void(size_t)>& task) {
    std::unique_lock lock(mutex_);
    while (!is_over()) {
      if (ready_.empty()) {
        changed_.wait_for(lock, kPause);
        continue;
      }
      const size_t index = ready_.extract(ready_.begin()).value();
      lock.unlock();
      attempt([&] { task(index); });
      lock.lock();
      --left_;
      for (const size_t follower : followers_[index]) {
        if (--waits_[follower] == 0) ready_.insert(follower);
      }
      changed_.notify_all();
    }
  }

  // False once there is nothing more to wait for.
  bool pause() {
    std::unique_lock lock(mutex_);
    return !changed_.wait_for(lock, kPause, [&] { return is_over(); });
  }

  void attempt(const std::function<void()>& action) {
    try {
      action();
    } catch (const Stopped&) {
      stop_ = true;
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      stop_ = true;
    }
  }

  void throw_failure() const {
    if (failure_) std::rethrow_exception(failure_);
    if (stop_) throw Stopped{};
  }

 private:
  bool is_over() const { return left_ == 0 || stop_; }

  std::atomic<bool>& stop_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<size_t> waits_;
  std::vector<std::vector<size_t>> followers_;
  std::set<size_t> ready_;
  size_t left_;
  std::exception_ptr failure_;
};

}  // namespace

void run_in_parallel(const std::vector<std::vector<size_t>>& after, size_t threads, std::atomic<bool>& stop,
                     const std::function<void(size_t)>& task, const std::function<void()>& meanwhile) {
  WorkerPool pool(after, stop);
  std::vector<std::thread> workers;
  pool.attempt([&] {
    while (workers.size() < std::min(threads, after.size())) workers.emplace_back([&] { pool.work(task); });
    while (pool.pause()) {
      if (meanwhile) meanwhile();
    }
  });
  for (std::thread& worker : workers) worker.join();
  pool.throw_failure();
}

}  // namespace tilestitch::compile
