// Runs the kernels of a batch on the calling thread.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cpu/guard/guard.h"
#include "cpu/thread_pool.h"
#include "device/backend.h"
#include "tiles/cores/launch.h"

namespace tilestitch::cpu {

class KernelRunner final : public BatchRunner {
 public:
  KernelRunner(schedule::Scheduler& scheduler, ChipId chip, int threads, double timeout);

  // Around each run, on the submitting thread.
  void begin_run(const device::RunRequest& request);
  void end_run(const device::RunRequest& request);

  void run(Batch& batch, int thread) override;

  // Makes every thread look at its guard. Safe in a signal handler.
  void ring_alarms() const noexcept;

 private:
  struct alignas(64) Lane {
    std::atomic<bool> has_alarm{false};
    std::atomic<Alarm> alarm;
    // Here and not on the stack, where a jump would leave them undefined.
    schedule::Work work{};
    std::vector<run::RunTrace::Slice> slices;
  };

  // A launch that several threads work on. It ends when the scheduler has handed out all its blocks.
  struct SharedLaunch {
    explicit SharedLaunch(const tiles::KernelCall& call) : launch(call), blocks_left(call.blocks) {}

    tiles::Launch launch;
    int32_t blocks_left;
  };

  void run_until_fault(Batch& batch, Lane& lane, Guard& guard);
  void report_jump(const Lane& lane, const Guard& guard);
  void run_watched(Lane& lane, Guard& guard);
  void run_work(const schedule::Work& work, Guard& guard);
  void run_on_fibres(const tiles::KernelCall& call, const schedule::Work& work, Guard& guard);
  void fail(const Lane& lane, const std::string& reason, ErrorCode code);

  schedule::Scheduler& scheduler_;
  const ChipId chip_;
  const double timeout_;
  std::vector<Lane> lanes_;
  const std::atomic<bool>* interrupted_ = nullptr;
  bool traced_ = false;

  std::mutex launches_mutex_;
  std::map<const schedule::Task*, SharedLaunch> launches_;
};

}  // namespace tilestitch::cpu
