// schedule::Cores that are threads of this process. One lock guards the scheduler; batches keep it cold.
//
// The submitter publishes a task and then reads wake_at with no fence between, so a thread that is just
// falling asleep can miss the task. That is why a sleep during a run always has a time limit. The same look
// finds batches that are overdue.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "cpu/batch.h"
#include "cpu/tuning.h"
#include "schedule/cores.h"

namespace tilestitch::cpu {

class BatchRunner {
 public:
  // Calls batch.next() until it says no, and runs each piece unless the scheduler has failed. It does not
  // throw. Thread 0 is whichever thread is submitting.
  virtual void run(Batch& batch, int thread) = 0;

 protected:
  ~BatchRunner() = default;
};

class ThreadPool final : public schedule::Cores {
 public:
  // `count` includes the submitting thread. With `serial` it must be 1, and tasks run in written order even
  // when the program waits for only some of them.
  ThreadPool(schedule::Scheduler& scheduler, const schedule::TaskQueue& queue, BatchRunner& runner, int count,
             bool serial);
  ~ThreadPool() override;

  int width() const override { return static_cast<int>(workers_.size()); }
  void begin_run(int64_t pace) override;
  int64_t end_run() override;
  void wake() override;
  void poll() override;
  void work_until(const schedule::Goal& goal) override;

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Worker {
    int index = 0;
    Batch batch;
    bool running = false;
    bool overdue = false;
    bool asleep = false;
    bool napping = false;  // Asleep with a time limit.
    int64_t started = 0;
    std::condition_variable alarm;
    std::thread thread;
  };

  // How long a thread has found nothing to do.
  struct Idleness {
    int64_t since = 0;
    int64_t nap = 0;
    schedule::Node seen = 0;  // The queue's length at its last look.
  };

  Lock lock();
  void stop();
  void serve(Worker& worker);
  bool tiny() const { return pace_ < kTinyTaskNanos && overdue_ == 0; }
  bool fill(Worker& worker, bool only_awaited);
  void run(Worker& worker, Lock& held);
  void cut(Worker& worker);
  bool cut_overdue(int64_t now);
  void idle(Worker& worker, Idleness& idleness, Lock& held);
  void spin(int64_t now, schedule::Node seen, bool patient, Lock& held);
  void sleep(Worker& worker, Idleness& idleness, Lock& held);
  void rouse(Worker& worker);
  void rouse_for(size_t tasks);
  void announce();
  void update_wake_at();

  schedule::Scheduler& scheduler_;
  const schedule::TaskQueue& queue_;
  BatchRunner& runner_;
  const bool serial_;
  const bool may_spin_;
  std::vector<std::unique_ptr<Worker>> workers_;

  alignas(64) std::mutex mutex_;
  std::vector<Worker*> sleepers_;
  Worker* stretching_ = nullptr;
  const schedule::Goal* goal_ = nullptr;
  int64_t pace_ = schedule::kFirstPaceNanos;
  size_t looking_ = 0;  // ThreadPool that are spinning, or have been roused and are on their way.
  size_t napping_ = 0;
  size_t overdue_ = 0;
  bool in_run_ = false;
  bool stopping_ = false;

  alignas(64) std::atomic<uint64_t> news_{0};  // Changes when a spinning thread should look again.
};

}  // namespace tilestitch::cpu
