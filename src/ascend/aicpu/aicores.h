// Gives the scheduler's ready tasks to the AICores. The thread that runs the program does this too, after
// each task that it submits and whenever it has to wait.
#pragma once

#include <array>

#include "ascend/aicpu/core_link.h"
#include "ascend/aicpu/host_link.h"
#include "ascend/messages.h"
#include "run/runtime.h"
#include "run/trace.h"
#include "schedule/local_scheduler.h"
#include "schedule/ring.h"

namespace tilestitch::ascend {

class Aicores final : public schedule::Cores {
 public:
  Aicores(run::Runtime& runtime, const HostLink& host)
      : scheduler_(runtime.scheduler), local_(scheduler_), queue_(runtime.queue), host_(host) {}

  // Waits for the executor to come up on every core. Throws RunError. `trace` may be null.
  void start_cores(const RunSettings& settings, run::RunTrace* trace);
  // Tells the cores to leave, whatever came before. Describes the tasks that had to be left running.
  std::string stop_cores();

  int width() const override { return static_cast<int>(settings_.clusters * kSubcores); }
  int clusters() const override { return static_cast<int>(settings_.clusters); }
  void wake() override;
  void poll() override { step(); }
  void work_until(const schedule::Goal& goal) override;

 private:
  // In the order served: a mixed task would starve among tasks that need only one core.
  enum Queue : uint8_t { kMixed, kCube, kVector, kQueues };

  // Blocks of a task, on one or more cores of a cluster.
  struct Placement {
    schedule::Work work;
    int32_t block;
    uint32_t cluster;
    uint32_t subcores;       // A mask.
    uint32_t busy_subcores;  // Those that have not finished the block.
    int64_t assigned;
    int64_t started;  // 0 until a core was seen to start.
  };

  static Queue queue_of(const schedule::Kernel& kernel);
  CoreLink& core(uint32_t cluster, uint32_t subcore) { return cores_[cluster * kSubcores + subcore]; }

  bool step();
  bool wait_for_peers(schedule::Messenger& messenger);
  bool collect();
  bool collect(Placement& placement);
  void take();
  void check_gang(const schedule::Task& task, Queue queue);
  bool place();
  bool place(const schedule::Work& work, Queue queue);
  void start_block(Placement& placement);
  void record(const Placement& placement, uint32_t subcore);
  void check_deadlines();
  void leave_running(const Placement& placement);
  void fail(const std::string& message, ErrorCode code = ErrorCode::Other);
  size_t waiting() const { return queues_[kMixed].size() + queues_[kCube].size() + queues_[kVector].size(); }

  schedule::Scheduler& scheduler_;
  schedule::LocalScheduler local_;
  const schedule::TaskQueue& queue_;
  const HostLink& host_;
  RunSettings settings_{};
  run::RunTrace* trace_ = nullptr;

  std::array<CoreLink, kMostCores> cores_;
  std::array<uint64_t, kSubcores> idle_{};  // For each subcore, a mask of clusters.
  std::array<schedule::Ring<schedule::Work>, kQueues> queues_;
  Queue gang_ = kQueues;  // Whose first task has blocks that wait for each other, some of them started.
  std::vector<Placement> placements_;
  int64_t now_ = 0;
  int64_t last_check_ = 0;
  int64_t abandoned_at_ = 0;
  bool gave_up_ = false;  // On the tasks that are running.
  std::string unfinished_;
};

}  // namespace tilestitch::ascend
