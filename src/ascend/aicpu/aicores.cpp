#include "ascend/aicpu/aicores.h"

#include <utility>

#include "schedule/clock.h"

namespace tilestitch::ascend {
namespace {

using schedule::now_nanos;
using schedule::Task;
using schedule::Work;
using State = CoreLink::State;

// Ready blocks that are kept here, so that a run of one kind does not hide the others from their idle cores.
constexpr size_t kMostWaiting = 256;
// Reading a core's register is reported to take 100 ns, so while the cores are full we poll only after this
// many tasks.
constexpr uint64_t kTasksBetweenPolls = 32;
constexpr int64_t kCheckNanos = 1'000'000;
// A first launch is reported to take over a second.
constexpr int64_t kGreetingNanos = 20'000'000'000;
// For a core to leave, and for a task to end once the host has abandoned the run.
constexpr int64_t kGraceNanos = 1'000'000'000;
// For a core to leave when others are known to be stuck.
constexpr int64_t kShortGraceNanos = 10'000'000;

// The bits of a mask of subcores.
constexpr uint32_t kCubeCore = 1;
constexpr uint32_t kFirstVectorCore = 2;
constexpr uint32_t kSecondVectorCore = 4;

bool has_bit(uint64_t mask, uint32_t bit) {
  return (mask >> bit & 1) != 0;
}

uint32_t subcores_of(const schedule::Kernel& kernel) {
  uint32_t subcores = 0;
  if (kernel.cube != 0) subcores |= kCubeCore;
  if (kernel.vector[0] != 0) subcores |= kFirstVectorCore;
  if (kernel.vector[1] != 0) subcores |= kSecondVectorCore;
  return subcores;
}

bool is_mid_gang(const Work& work) {
  return work.task->together && work.end_block < work.task->blocks;
}

std::string core_name(uint32_t slot) {
  const uint32_t cluster = slot / kSubcores;
  const uint32_t subcore = slot % kSubcores;
  return subcore == 0 ? "cube " + std::to_string(cluster)
                      : "vector " + std::to_string(2 * cluster + subcore - 1);
}

}  // namespace

void Aicores::start_cores(const RunSettings& settings, run::RunTrace* trace) {
  settings_ = settings;
  trace_ = trace;
  abandoned_at_ = 0;
  gave_up_ = false;
  idle_ = {};
  cores_ = {};
  Board& board = host_.board();
  refresh(board.windows, sizeof board.windows);

  const int64_t deadline = now_nanos() + kGreetingNanos;
  const auto await = [&](uint32_t slot, auto done) {
    for (; !done(); sched_yield()) {
      if (host_.abandoned()) throw RunError("the run was stopped", ErrorCode::Interrupted);
      if (now_nanos() < deadline) continue;
      throw RunError("the executor did not start on " + core_name(slot) +
                     ". Another process may hold the cores.");
    }
  };
  const uint32_t count = settings.clusters * kSubcores;
  for (uint32_t slot = 0; slot < count; ++slot) {
    const Greeting& greeting = board.greetings[slot];
    await(slot, [&] {
      refresh(&greeting, sizeof greeting);
      return greeting.run == settings.run;
    });
    finish_loads();
    if (greeting.core_id >= kMostCores || board.windows[greeting.core_id] == 0) {
      throw RunError("the driver mapped no registers for the core with id " +
                     std::to_string(greeting.core_id));
    }
    cores_[slot].open(chip_of(settings.chip).hardware, board.windows[greeting.core_id],
                      &board.assignments[greeting.core_id], settings.run);
  }
  for (uint32_t slot = 0; slot < count; ++slot) {
    await(slot, [&] { return cores_[slot].state() == State::Running; });
    idle_[slot % kSubcores] |= uint64_t{1} << slot / kSubcores;
    if (trace != nullptr) trace->cores.push_back(core_name(slot));
  }
  wake_at = 0;
}

std::string Aicores::stop_cores() {
  for (CoreLink& link : cores_) {
    if (link.is_open()) link.stop();
  }
  // A core that is still in a kernel keeps its window open, so that it can leave later.
  const int64_t deadline = now_nanos() + (gave_up_ ? kShortGraceNanos : kGraceNanos);
  for (CoreLink& link : cores_) {
    if (!link.is_open()) continue;
    while (link.state() == State::Called && now_nanos() < deadline) sched_yield();
    if (link.state() != State::Called) link.close();
  }
  return std::exchange(unfinished_, {});
}

void Aicores::wake() {
  step();
  wake_at.store(queue_.size() + (waiting() == 0 ? 1 : kTasksBetweenPolls), std::memory_order_relaxed);
}

void Aicores::work_until(const schedule::Goal& goal) {
  if (goal.awaited && !settings_.serial) {
    if (scheduler_.await(*goal.awaited)) local_.promote_awaited();
    local_.admit(scheduler_.backlog());
  }
  while (!goal.reached()) {
    const bool progressed = step();
    if (goal.only_while_busy && waiting() == 0) break;
    if (progressed || goal.reached()) continue;
    if (schedule::Messenger* const messenger = scheduler_.messenger()) {
      if (goal.is_limit && messenger->overrules_limit()) break;
      if (wait_for_peers(*messenger)) continue;
    }
    sched_yield();
  }
  wake_at = 0;
}

bool Aicores::step() {
  now_ = now_nanos();
  const bool collected = collect();
  if (now_ - last_check_ > kCheckNanos) check_deadlines();
  take();
  bool placed = place();
  schedule::Messenger* const messenger = scheduler_.messenger();
  const bool advanced =
      messenger != nullptr && messenger->has_tasks() && messenger->advance(local_, /*is_idle=*/false);
  if (advanced) {
    take();
    placed |= place();
  }
  if (messenger != nullptr && collected) messenger->note_activity();
  local_.share();
  return placed || collected || advanced;
}

// The AICPU cannot tell whether a core works or waits, so a rank with a kernel under way is never stuck.
bool Aicores::wait_for_peers(schedule::Messenger& messenger) {
  if (placements_.empty() && waiting() == 0) messenger.answer(0, messenger.roll(), /*waiting=*/nullptr);
  const bool advanced = messenger.advance(local_, /*is_idle=*/true);
  local_.share();
  return advanced;
}

bool Aicores::collect() {
  const size_t before = placements_.size();
  placements_.erase(std::remove_if(placements_.begin(), placements_.end(),
                                   [this](Placement& placement) { return collect(placement); }),
                    placements_.end());
  return placements_.size() < before;
}

// Gives whether the placement has ended.
bool Aicores::collect(Placement& placement) {
  for (uint32_t subcore = 0; subcore < kSubcores; ++subcore) {
    if (!has_bit(placement.busy_subcores, subcore)) continue;
    const State state = core(placement.cluster, subcore).state();
    if (state != State::Called && placement.started == 0) placement.started = now_;
    if (state != State::Finished) continue;
    placement.busy_subcores &= ~(1U << subcore);
    record(placement, subcore);
  }
  if (placement.busy_subcores != 0) return false;
  if (++placement.block < placement.work.end_block && !scheduler_.failed()) {
    start_block(placement);
    return false;
  }
  for (uint32_t subcore = 0; subcore < kSubcores; ++subcore) {
    if (has_bit(placement.subcores, subcore)) idle_[subcore] |= uint64_t{1} << placement.cluster;
  }
  local_.finish(placement.work);
  return true;
}

Aicores::Queue Aicores::queue_of(const schedule::Kernel& kernel) {
  const uint32_t subcores = subcores_of(kernel);
  if (subcores == kCubeCore) return kCube;
  return subcores == kFirstVectorCore || subcores == kSecondVectorCore ? kVector : kMixed;
}

// A task's blocks stay next to each other in their queue, so that those that wait for each other all get a
// core.
void Aicores::take() {
  const size_t most = settings_.serial ? (placements_.empty() ? 1 : 0) : kMostWaiting;
  for (bool mid_gang = false; mid_gang || waiting() < most;) {
    Work work{};
    while (!local_.take(work)) {
      if (local_.admit(1) == 0) return;
    }
    const Queue queue = queue_of(*work.task->kernel);
    if (work.task->together && work.first_block == 0) check_gang(*work.task, queue);
    mid_gang = is_mid_gang(work);
    queues_[queue].push_back(work);
  }
}

void Aicores::check_gang(const Task& task, Queue queue) {
  const uint32_t most = settings_.clusters * (queue == kVector ? 2 : 1);
  if (static_cast<uint32_t>(task.blocks) <= most) return;
  fail(describe(task) + " needs " + std::to_string(task.blocks) +
       " blocks to run at once, and the device has room for " + std::to_string(most));
}

bool Aicores::place() {
  bool placed = false;
  for (const Queue queue : {kMixed, kCube, kVector}) {
    for (auto& works = queues_[queue]; !works.empty() && (gang_ == kQueues || gang_ == queue);
         works.pop_front()) {
      const Work& work = works[0];
      if (scheduler_.failed() && (gang_ == kQueues || gave_up_)) {
        local_.finish(work);
        gang_ = kQueues;
      } else if (place(work, queue)) {
        gang_ = is_mid_gang(work) ? queue : kQueues;
      } else {
        if (queue == kMixed) return placed;
        break;
      }
      placed = true;
    }
  }
  return placed;
}

bool Aicores::place(const Work& work, Queue queue) {
  uint32_t subcores = subcores_of(*work.task->kernel);
  if (queue == kVector) subcores = idle_[1] != 0 ? kFirstVectorCore : kSecondVectorCore;
  uint64_t clusters = ~uint64_t{0};
  for (uint32_t subcore = 0; subcore < kSubcores; ++subcore) {
    if (has_bit(subcores, subcore)) clusters &= idle_[subcore];
  }
  if (clusters == 0) return false;
  const uint32_t cluster = __builtin_ctzll(clusters);
  for (uint32_t subcore = 0; subcore < kSubcores; ++subcore) {
    if (has_bit(subcores, subcore)) idle_[subcore] &= ~(uint64_t{1} << cluster);
  }
  start_block(placements_.emplace_back(Placement{work, work.first_block, cluster, subcores}));
  return true;
}

void Aicores::start_block(Placement& placement) {
  const schedule::Kernel& kernel = *placement.work.task->kernel;
  placement.busy_subcores = placement.subcores;
  placement.assigned = trace_ != nullptr ? now_nanos() : now_;
  placement.started = 0;
  for (uint32_t subcore = 0; subcore < kSubcores; ++subcore) {
    if (!has_bit(placement.subcores, subcore)) continue;
    uint64_t entry = subcore == 0 ? kernel.cube : kernel.vector[subcore - 1];
    if (entry == 0) entry = kernel.vector[2 - subcore];  // A lone vector entry runs on either vector core.
    const int32_t lane = subcore == 2 && kernel.vector[1] != 0 ? 1 : 0;
    const int32_t lanes = subcore != 0 && kernel.vector[0] != 0 && kernel.vector[1] != 0 ? 2 : 1;
    core(placement.cluster, subcore).assign(entry, *placement.work.task, placement.block, lane, lanes);
  }
}

void Aicores::record(const Placement& placement, uint32_t subcore) {
  if (trace_ == nullptr) return;
  const auto slot = static_cast<int32_t>(placement.cluster * kSubcores + subcore);
  trace_->slices.push_back(
      {placement.work.task->number, slot, placement.block, placement.assigned, now_nanos()});
}

// Nothing can interrupt a core. The run ends without one that is overdue, and the host sees whether it
// leaves.
void Aicores::check_deadlines() {
  last_check_ = now_;
  if (abandoned_at_ == 0 && host_.abandoned()) {
    abandoned_at_ = now_;
    fail("the run was stopped", ErrorCode::Interrupted);
  }
  // A kernel may wait for a peer, which hears of the failure only once this run has ended.
  const auto meets_peers = [](const Placement& placement) {
    return schedule::meets_peers(*placement.work.task);
  };
  if (abandoned_at_ == 0 && scheduler_.failed() &&
      std::any_of(placements_.begin(), placements_.end(), meets_peers))
    abandoned_at_ = now_;
  if (abandoned_at_ != 0 && now_ - abandoned_at_ > kGraceNanos) gave_up_ = true;
  for (const Placement& placement : placements_) {
    if (settings_.timeout_nanos == 0 || placement.started == 0 ||
        now_ - placement.started <= settings_.timeout_nanos)
      continue;
    char seconds[32];
    std::snprintf(seconds, sizeof seconds, "%g", static_cast<double>(settings_.timeout_nanos) * 1e-9);
    const Task& task = *placement.work.task;
    const std::string core =
        core_name(placement.cluster * kSubcores + __builtin_ctz(placement.busy_subcores));
    fail(describe(task) + " ran longer than the timeout of " + seconds + " s on " + core +
             scheduler_.describe_waiters(placement.work.node) +
             "; look for an endless loop, or raise the timeout",
         ErrorCode::Timeout);
    gave_up_ = true;
  }
  if (!gave_up_) return;
  for (const Placement& placement : placements_) leave_running(placement);
  placements_.clear();
}

void Aicores::leave_running(const Placement& placement) {
  for (uint32_t subcore = 0; subcore < kSubcores && placement.started != 0; ++subcore) {
    if (!has_bit(placement.busy_subcores, subcore)) continue;
    record(placement, subcore);
    unfinished_ += "\n" + describe(*placement.work.task) + " was running on " +
                   core_name(placement.cluster * kSubcores + subcore);
  }
  local_.finish(placement.work);
}

void Aicores::fail(const std::string& message, ErrorCode code) {
  scheduler_.fail(std::make_exception_ptr(RunError(message, code)));
}

}  // namespace tilestitch::ascend
