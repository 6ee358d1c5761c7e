#include "cpu/estimate/placement.h"

#include <bit>
#include <cmath>
#include <deque>
#include <numeric>
#include <queue>

namespace tilestitch::cpu {
namespace {

using run::RunTrace;

constexpr CoreKind kKinds[] = {CoreKind::Vector, CoreKind::Cube, CoreKind::Mixed};

// Which nodes wait for which. A node also waits for the last one that the program awaited.
class Dependencies {
 public:
  explicit Dependencies(const RunTrace& trace) : first_(trace.nodes.size() + 1), waits_(trace.nodes.size()) {
    for_each_edge(trace, [&](size_t from, size_t to) {
      ++first_[from];
      ++waits_[to];
    });
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    successors_.resize(first_.back());
    for_each_edge(trace, [&](size_t from, size_t to) { successors_[--first_[from]] = to; });
  }

  bool waits(size_t node) const { return waits_[node] > 0; }

  // Appends the nodes that were waiting only for this one.
  void end(size_t node, std::vector<size_t>& freed) {
    for (size_t index = first_[node]; index < first_[node + 1]; ++index) {
      if (--waits_[successors_[index]] == 0) freed.push_back(successors_[index]);
    }
  }

 private:
  template <class Visit>
  static void for_each_edge(const RunTrace& trace, const Visit& visit) {
    const RunTrace::Node* awaited = nullptr;
    for (size_t to = 0; to < trace.nodes.size(); ++to) {
      const RunTrace::Node& node = trace.nodes[to];
      for (size_t edge = 0; edge < node.edge_count; ++edge)
        visit(trace.edges[node.first_edge + edge].from, to);
      if (awaited != nullptr) visit(awaited - trace.nodes.data(), to);
      if (node.is_awaited) awaited = &node;
    }
  }

  std::vector<size_t> first_, successors_, waits_;
};

class Placer {
 public:
  Placer(const RunTrace& trace, const RunDemand& demand, const Chip::Timing& timing)
      : trace_(trace),
        demand_(demand),
        hz_(timing.hz),
        dependencies_(trace),
        memory_(timing),
        kernels_(demand.kernels),
        task_of_node_(trace.nodes.size()) {
    result_.kernels.resize(demand.kernels);
    result_.blocks.resize(demand.blocks.size());
    for (uint64_t& free : free_) free = (uint64_t{1} << timing.clusters) - 1;
    tasks_.reserve(demand.tasks.size());
    for (size_t node = 0; node < trace.nodes.size(); ++node) {
      task_of_node_[node] = tasks_.size();
      if (trace.nodes[node].kernel != RunTrace::kNone) tasks_.push_back({node});
      if (!dependencies_.waits(node)) freed_.push_back(node);
    }
  }

  Placement place() {
    for (;;) {
      admit_freed();
      dispatch();
      const double start = starts_.empty() ? INFINITY : starts_.front().time;
      const double notice = notices_.empty() ? INFINITY : notices_.front().time;
      const double end = memory_.next_end();
      if (std::isinf(std::min({start, notice, end}))) break;
      now_ = std::min({start, notice, end});
      if (now_ == end) {
        end_blocks();
      } else if (now_ == notice) {
        notice_block(take_first(notices_));
      } else {
        start_block(take_first(starts_));
      }
    }
    result_.cycles = now_;
    return std::move(result_);
  }

 private:
  struct Task {
    size_t node;
    int32_t dispatched = 0, noticed = 0;  // Blocks.
  };

  struct Kernel {
    int running = 0;
    double since = 0;
  };

  // Each kind is made in the order of its times.
  struct Event {
    Event(double when, size_t which) : time(when), block(which) {}

    double time;
    size_t block;
  };

  using ReadyTasks = std::priority_queue<size_t, std::vector<size_t>, std::greater<>>;

  static size_t take_first(std::deque<Event>& events) {
    const size_t block = events.front().block;
    events.pop_front();
    return block;
  }

  ReadyTasks& ready(CoreKind kind) { return ready_[static_cast<int>(kind)]; }
  const RunTrace::Node& node_of(size_t task) const { return trace_.nodes[tasks_[task].node]; }

  void admit_freed() {
    while (!freed_.empty()) {
      const size_t node = freed_.back();
      freed_.pop_back();
      if (trace_.nodes[node].kernel == RunTrace::kNone) {
        dependencies_.end(node, freed_);
      } else {
        ready(demand_.tasks[task_of_node_[node]].kind).push(task_of_node_[node]);
      }
    }
  }

  // A bit for each cluster that could take a block.
  uint64_t room_for(CoreKind kind) const {
    if (kind == CoreKind::Cube) return free_[0];
    return kind == CoreKind::Vector ? free_[1] | free_[2] : free_[0] & free_[1] & free_[2];
  }

  void dispatch() {
    for (;;) {
      ReadyTasks* earliest = nullptr;
      for (const CoreKind kind : kKinds) {
        if (ready(kind).empty() || room_for(kind) == 0) continue;
        if (earliest == nullptr || ready(kind).top() < earliest->top()) earliest = &ready(kind);
      }
      if (earliest == nullptr) return;
      const size_t task = earliest->top();
      dispatch_block(task);
      if (tasks_[task].dispatched == node_of(task).blocks || node_of(task).blocks_in_order) earliest->pop();
    }
  }

  void dispatch_block(size_t task) {
    const CoreKind kind = demand_.tasks[task].kind;
    const int cluster = std::countr_zero(room_for(kind));
    const uint8_t lane = (free_[1] >> cluster & 1) != 0 ? 0b010 : 0b100;
    const uint8_t subcores = kind == CoreKind::Mixed ? 0b111 : kind == CoreKind::Cube ? 0b001 : lane;
    const size_t block = demand_.tasks[task].first_block + tasks_[task].dispatched;
    result_.blocks[block] = {task, tasks_[task].dispatched++, cluster, subcores, 0, 0};
    flip_cores(result_.blocks[block]);
    dispatcher_free_ = std::max(dispatcher_free_, now_) + kDispatchSeconds * hz_;
    starts_.emplace_back(dispatcher_free_ + kPickUpSeconds * hz_, block);
  }

  // From free to taken, or back.
  void flip_cores(const device::PlacedBlock& block) {
    for (int subcore = 0; subcore < kSubcores; ++subcore)
      free_[subcore] ^= uint64_t{(block.subcores >> subcore) & 1U} << block.cluster;
  }

  void start_block(size_t block) {
    result_.blocks[block].begin = now_;
    memory_.start(block, demand_.blocks[block], now_);
    Kernel& kernel = kernels_[demand_.tasks[result_.blocks[block].task].kernel];
    if (kernel.running++ == 0) kernel.since = now_;
  }

  void end_blocks() {
    ended_.clear();
    memory_.advance(now_, ended_);
    for (const SharedMemory::Ended& ended : ended_) {
      device::PlacedBlock& block = result_.blocks[ended.id];
      block.end = now_;
      const size_t kernel = demand_.tasks[block.task].kernel;
      Placement::KernelTimes& times = result_.kernels[kernel];
      times.sum += block.end - block.begin;
      times.hbm_delay += ended.hbm_delay;
      times.l2_delay += ended.l2_delay;
      if (--kernels_[kernel].running == 0) times.span += now_ - kernels_[kernel].since;
      notices_.emplace_back(now_ + kNoticeSeconds * hz_, ended.id);
    }
  }

  void notice_block(size_t block) {
    flip_cores(result_.blocks[block]);
    const size_t task = result_.blocks[block].task;
    if (++tasks_[task].noticed == node_of(task).blocks) {
      dependencies_.end(tasks_[task].node, freed_);
    } else if (node_of(task).blocks_in_order) {
      ready(demand_.tasks[task].kind).push(task);
    }
  }

  const RunTrace& trace_;
  const RunDemand& demand_;
  const double hz_;
  Dependencies dependencies_;
  SharedMemory memory_;
  std::vector<Kernel> kernels_;
  std::vector<size_t> task_of_node_;
  std::vector<Task> tasks_;

  double now_ = 0;
  double dispatcher_free_ = 0;
  uint64_t free_[kSubcores] = {};  // A bit for each cluster.
  ReadyTasks ready_[std::size(kKinds)];
  std::vector<size_t> freed_;  // Nodes.
  std::deque<Event> starts_, notices_;
  std::vector<SharedMemory::Ended> ended_;
  Placement result_;
};

}  // namespace

Placement place_on_chip(const RunTrace& trace, const RunDemand& demand, const Chip::Timing& timing) {
  return Placer(trace, demand, timing).place();
}

}  // namespace tilestitch::cpu
