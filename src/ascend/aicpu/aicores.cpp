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
// Reading a core's register is reported to take 100 ns, so while the cores are full we look only after this
// many tasks.
constexpr uint64_t kTasksBetweenLooks = 32;
constexpr int64_t kWatchNanos = 1'000'000;
// A first launch is reported to take over a second.
constexpr int64_t kGreetingNanos = 20'000'000'000;
// For a core to leave, and for a task to end once the host has abandoned the run.
constexpr int64_t kPatienceNanos = 1'000'000'000;

// The bits of a mask of lanes.
constexpr uint32_t kCubeLane = 1;
constexpr uint32_t kFirstVectorLane = 2;
constexpr uint32_t kSecondVectorLane = 4;

bool has_bit(uint64_t mask, uint32_t bit) {
  return (mask >> bit & 1) != 0;
}

uint32_t lanes_of(const schedule::Kernel& kernel) {
  uint32_t lanes = 0;
  if (kernel.cube != 0) lanes |= kCubeLane;
  if (kernel.vector[0] != 0) lanes |= kFirstVectorLane;
  if (kernel.vector[1] != 0) lanes |= kSecondVectorLane;
  return lanes;
}

bool is_mid_gang(const Work& work) {
  return work.task->together && work.end_block < work.task->blocks;
}

std::string core_name(uint32_t slot) {
  const uint32_t cluster = slot / kSubcores;
  const uint32_t lane = slot % kSubcores;
  return lane == 0 ? "cube " + std::to_string(cluster) : "vector " + std::to_string(2 * cluster + lane - 1);
}

}  // namespace

void Aicores::greet(const RunSettings& settings, run::RunTrace* trace) {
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

std::string Aicores::dismiss() {
  for (CoreLink& link : cores_) {
    if (link.is_open()) link.stop();
  }
  // A core that is still in a kernel keeps its window open, so that it can leave later.
  const int64_t deadline = now_nanos() + kPatienceNanos;
  for (uint32_t slot = 0; slot < kMostCores; ++slot) {
    if (!has_bit(idle_[slot % kSubcores], slot / kSubcores)) continue;
    while (cores_[slot].state() == State::Called && !gave_up_ && now_nanos() < deadline) sched_yield();
    if (cores_[slot].state() != State::Called) cores_[slot].close();
  }
  return std::exchange(unfinished_, {});
}

void Aicores::wake() {
  step();
  wake_at.store(queue_.size() + (waiting() == 0 ? 1 : kTasksBetweenLooks), std::memory_order_relaxed);
}

void Aicores::work_until(const schedule::Goal& goal) {
  if (goal.awaited && !settings_.serial) scheduler_.await(*goal.awaited);
  while (!goal.reached()) {
    const bool progressed = step();
    if (goal.only_while_busy && waiting() == 0) break;
    if (!progressed && !goal.reached()) sched_yield();
  }
  wake_at = 0;
}

bool Aicores::step() {
  now_ = now_nanos();
  const bool collected = collect();
  if (now_ - last_watch_ > kWatchNanos) watch();
  take();
  return place() || collected;
}

bool Aicores::collect() {
  const size_t before = jobs_.size();
  jobs_.erase(std::remove_if(jobs_.begin(), jobs_.end(), [this](Job& job) { return collect(job); }),
              jobs_.end());
  return jobs_.size() < before;
}

// Gives whether the job has ended.
bool Aicores::collect(Job& job) {
  for (uint32_t lane = 0; lane < kSubcores; ++lane) {
    if (!has_bit(job.busy_lanes, lane)) continue;
    const State state = core(job.cluster, lane).state();
    if (state != State::Called && job.started == 0) job.started = now_;
    if (state != State::Finished) continue;
    job.busy_lanes &= ~(1U << lane);
    record(job, lane);
  }
  if (job.busy_lanes != 0) return false;
  if (++job.block < job.work.end_block && !scheduler_.failed()) {
    start_block(job);
    return false;
  }
  for (uint32_t lane = 0; lane < kSubcores; ++lane) {
    if (has_bit(job.lanes, lane)) idle_[lane] |= uint64_t{1} << job.cluster;
  }
  scheduler_.finish(job.work);
  return true;
}

Aicores::Queue Aicores::queue_of(const schedule::Kernel& kernel) {
  const uint32_t lanes = lanes_of(kernel);
  if (lanes == kCubeLane) return kCube;
  return lanes == kFirstVectorLane || lanes == kSecondVectorLane ? kVector : kMixed;
}

// A task's blocks stay next to each other in their queue, so that those that wait for each other all get a
// core.
void Aicores::take() {
  const size_t most = settings_.serial ? (jobs_.empty() ? 1 : 0) : kMostWaiting;
  for (bool mid_gang = false; mid_gang || waiting() < most;) {
    Work work{};
    scheduler_.admit();
    if (!scheduler_.take(work)) return;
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
        scheduler_.finish(work);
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
  uint32_t lanes = lanes_of(*work.task->kernel);
  if (queue == kVector) lanes = idle_[1] != 0 ? kFirstVectorLane : kSecondVectorLane;
  uint64_t clusters = ~uint64_t{0};
  for (uint32_t lane = 0; lane < kSubcores; ++lane) {
    if (has_bit(lanes, lane)) clusters &= idle_[lane];
  }
  if (clusters == 0) return false;
  const uint32_t cluster = __builtin_ctzll(clusters);
  for (uint32_t lane = 0; lane < kSubcores; ++lane) {
    if (has_bit(lanes, lane)) idle_[lane] &= ~(uint64_t{1} << cluster);
  }
  start_block(jobs_.emplace_back(Job{work, work.first_block, cluster, lanes}));
  return true;
}

void Aicores::start_block(Job& job) {
  const schedule::Kernel& kernel = *job.work.task->kernel;
  job.busy_lanes = job.lanes;
  job.assigned = trace_ != nullptr ? now_nanos() : now_;
  job.started = 0;
  for (uint32_t lane = 0; lane < kSubcores; ++lane) {
    if (!has_bit(job.lanes, lane)) continue;
    uint64_t entry = lane == 0 ? kernel.cube : kernel.vector[lane - 1];
    if (entry == 0) entry = kernel.vector[2 - lane];  // A lone vector entry runs on either vector core.
    core(job.cluster, lane).assign(entry, *job.work.task, job.block, lane == 2 ? 1 : 0);
  }
}

void Aicores::record(const Job& job, uint32_t lane) {
  if (trace_ == nullptr) return;
  const auto slot = static_cast<int32_t>(job.cluster * kSubcores + lane);
  trace_->slices.push_back({job.work.task->number, slot, job.block, job.assigned, now_nanos()});
}

// Nothing can interrupt a core. The run ends without one that is overdue, and the host sees whether it
// leaves.
void Aicores::watch() {
  last_watch_ = now_;
  if (abandoned_at_ == 0 && host_.abandoned()) {
    abandoned_at_ = now_;
    fail("the run was stopped", ErrorCode::Interrupted);
  }
  if (abandoned_at_ != 0 && now_ - abandoned_at_ > kPatienceNanos) gave_up_ = true;
  for (const Job& job : jobs_) {
    if (settings_.timeout_nanos == 0 || job.started == 0 || now_ - job.started <= settings_.timeout_nanos)
      continue;
    char seconds[32];
    std::snprintf(seconds, sizeof seconds, "%g", static_cast<double>(settings_.timeout_nanos) * 1e-9);
    fail(describe(*job.work.task) + " ran longer than the timeout of " + seconds + " s", ErrorCode::Timeout);
    gave_up_ = true;
  }
  if (!gave_up_) return;
  for (const Job& job : jobs_) leave_running(job);
  jobs_.clear();
}

void Aicores::leave_running(const Job& job) {
  for (uint32_t lane = 0; lane < kSubcores && job.started != 0; ++lane) {
    if (!has_bit(job.busy_lanes, lane)) continue;
    record(job, lane);
    unfinished_ +=
        "\n" + describe(*job.work.task) + " was running on " + core_name(job.cluster * kSubcores + lane);
  }
  scheduler_.finish(job.work);
}

void Aicores::fail(const std::string& message, ErrorCode code) {
  scheduler_.fail(std::make_exception_ptr(RunError(message, code)));
}

}  // namespace tilestitch::ascend
