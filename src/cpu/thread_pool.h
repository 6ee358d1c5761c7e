// Cores that are threads of this process. Each has its own LocalScheduler: it runs what it has made ready,
// then admits more, and then steals. The pool's lock is only for falling asleep, and for stretches.
//
// Workers sleep on the notifier. The caller, which is whichever thread is submitting, is no worker to it: it
// may leave at any time, so it sleeps on a condition variable and nobody counts on it to search. Either says
// that it is going to sleep and then looks once more, while the others change something and then look for
// sleepers, all in sequentially consistent order.
//
// Only tiny tasks are put off on purpose: they wait for those before them, and a few wait for more. While
// that may be so, one idle worker is the watcher, and sleeps only until a deadline. Every other sleep of a
// worker lasts until a wake-up, unless a message may come: another rank cannot wake it.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "cpu/batch.h"
#include "cpu/notifier.h"
#include "cpu/semaphore.h"
#include "cpu/tuning.h"
#include "schedule/cores.h"

namespace tilestitch::cpu {

// Thread 0 is the caller.
class BatchRunner {
 public:
  // On each worker, before the pool's constructor returns. That throws what this does.
  virtual void start_thread(int /*thread*/) {}
  // Calls batch.next() until it says no, and runs each piece unless the scheduler has failed.
  virtual void run(Batch& batch, int thread) noexcept = 0;

 protected:
  ~BatchRunner() = default;
};

class ThreadPool final : public schedule::Cores {
 public:
  // `count` includes the caller. With `serial` it must be 1, and tasks run in written order even when the
  // program waits for only some of them.
  ThreadPool(schedule::Scheduler& scheduler, const schedule::TaskQueue& queue, BatchRunner& runner, int count,
             bool serial);
  ~ThreadPool() override;

  int width() const override { return static_cast<int>(workers_.size()); }
  int threads() const override { return width(); }
  void begin_run(int64_t task_nanos) override;
  int64_t end_run() override { return task_nanos_.load(); }
  void wake() override { notifier_.wake(); }
  void poll() override;
  void work_until(const schedule::Goal& goal) override;

  // For a thread whose task waits for another rank. Pauses, unless the task has run since the last call.
  void wait_in_task(int thread, const schedule::Task& task, bool has_run);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Worker {
    Worker(ThreadPool& pool, int index);

    schedule::LocalScheduler local;
    const int index;
    bool only_awaited = false;
    size_t victim;  // Whom it tries to steal from first.
    int64_t last_report = 0;
    int64_t idle_since = 0;  // Since when it has only waited for other ranks, or 0.
    uint64_t roll = 0;       // The messenger's, when it last began to look for work.
    int64_t next_claim = 0;  // When it may look at the queue again, if it found too little there.
    Batch batch;
    std::thread thread;
    alignas(64) std::atomic<int64_t> started{0};  // Its batch, or 0 if it has none.
  };

  void start(Worker& worker);
  void stop();
  void serve(Worker& worker);
  bool search(Worker& worker);

  bool fill(Worker& worker);
  bool take(Worker& worker);
  bool admit(Worker& worker, size_t most);
  bool steal(Worker& thief);
  bool take_stretch(Worker& worker);
  void cut_stretch();
  bool any_overdue() const;
  void run(Worker& worker);
  void finish_batch(Worker& worker);
  void report_time(Worker& worker, int64_t started, int64_t ended);
  void set_task_nanos(int64_t nanos);

  bool has_exchanges() const;
  bool advance_exchanges(Worker& worker, bool is_idle);
  void note_roll(Worker& worker) const;
  void answer_roll(schedule::Messenger& messenger, const Worker& worker, const schedule::Task* waiting);
  bool wait_for_peers(Worker& worker, const schedule::Task* waiting);
  int64_t nap_nanos(const Worker& worker) const;

  void share(Worker& worker, const schedule::Work* running = nullptr);
  template <class Heard>
  void spin(Worker& worker, const Heard& heard) const;
  bool sleep_as_worker(const Worker& worker);
  bool sleep_as_caller(const schedule::Goal& goal, int64_t nap = 0);
  bool any_offers(bool only_awaited) const;
  bool caller_can_go_on() const;

  // Tiny tasks run in stretches on one thread, since linking them would cost more than they do.
  bool tiny() const { return task_nanos_.load() < kTinyTaskNanos; }
  bool has_few_tiny_tasks() const;
  size_t tasks_in(int64_t nanos) const;

  schedule::Scheduler& scheduler_;
  const schedule::TaskQueue& queue_;
  BatchRunner& runner_;
  const bool serial_;
  const bool may_spin_;
  const int64_t batch_nanos_;
  const int64_t look_nanos_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::atomic<bool> stopping_{false};

  alignas(64) std::atomic<int64_t> task_nanos_{schedule::kFirstTaskNanos};
  alignas(64) BasicNotifier<std::atomic<uint64_t>, Semaphore> notifier_{wake_at};
  // Set while the caller sleeps, and changed under the lock.
  alignas(64) std::atomic<const schedule::Goal*> sleeper_goal_{nullptr};

  alignas(64) std::mutex mutex_;
  std::atomic<Worker*> stretching_{nullptr};  // Also read without the lock, as a hint.
  bool is_awaiting_ = false;  // The caller is, and a stretch would hide from it what has ended.
  bool has_watcher_ = false;
  schedule::Node length_at_last_sleep_ = 0;
  std::condition_variable caller_woken_;
};

}  // namespace tilestitch::cpu
