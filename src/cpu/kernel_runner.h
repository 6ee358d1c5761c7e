// Runs the kernels of a batch on the calling thread, under a guard.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include <tilestitch/error.h>

#include "cpu/guard/guard.h"
#include "cpu/thread_pool.h"
#include "run/runtime.h"
#include "run/trace.h"
#include "tiles/cores/launch.h"

namespace tilestitch::cpu {

class KernelRunner final : public BatchRunner {
 public:
  KernelRunner(run::Runtime& runtime, int threads, bool serial, double timeout);

  ThreadPool& pool() { return pool_; }

  // What a run wants to know of its kernels. All but the hazards may be null.
  struct Records {
    tiles::Hazards* hazards = nullptr;
    run::RunTrace* trace = nullptr;
    tiles::NanLog* nans = nullptr;
    tiles::Tally* tallies = nullptr;  // One for each thread.
  };

  size_t threads() const { return threads_.size(); }

  // Around each run, on the submitting thread.
  void begin_run(GuardedThread& caller, GuardedRun run, const Records& records);
  void end_run();

  // Makes every thread look at its guard. Safe in a signal handler.
  void ring_alarms() const noexcept;

 private:
  struct alignas(64) ThreadState {
    std::atomic<GuardedThread*> guarded{nullptr};  // The caller's is null between runs.
    schedule::Work work{};   // Here and not on the stack, where a jump would leave it undefined.
    tiles::KernelCall call;  // Reused, since clearing a new one takes as long as a tiny task.
    std::vector<run::RunTrace::Slice> slices;
  };

  // A launch that several threads work on. It ends when the scheduler has handed out all its blocks.
  struct SharedLaunch {
    explicit SharedLaunch(const tiles::KernelCall& call) : launch(call), blocks_left(call.blocks) {}

    tiles::Launch launch;
    int32_t blocks_left;
  };

  void start_thread(int thread) override;
  void run(Batch& batch, int thread) noexcept override;
  void run_guarded(Batch& batch, ThreadState& state);
  void run_all(Batch& batch, ThreadState& state, Guard& guard);
  void run_work(ThreadState& state);
  void run_on_fibres(ThreadState& state, tiles::Tally* tally);
  void fail(const ThreadState& state, const std::string& reason, ErrorCode code);
  int32_t index_of(const ThreadState& state) const { return static_cast<int32_t>(&state - threads_.data()); }

  schedule::Scheduler& scheduler_;
  const double timeout_;
  std::vector<ThreadState> threads_;
  GuardedRun run_;
  Records records_;

  std::mutex launches_mutex_;
  std::map<const schedule::Task*, SharedLaunch> launches_;

  ThreadPool pool_;  // Last, since its threads use the rest.
};

}  // namespace tilestitch::cpu
