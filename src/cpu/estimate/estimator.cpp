#include "cpu/estimate/estimator.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "cpu/estimate/cache_model.h"
#include "cpu/estimate/placement.h"

namespace tilestitch::cpu {
namespace {

using run::RunTrace;

// The estimate cannot see plain C++. A kernel that has no other way to its tensors is taken to touch each
// element of its views once, through the scalar unit's cache.
constexpr int64_t kPlainCyclesForEachElement = 10;

// A pipe that works for this much of a block's time bounds it, and so does a delay that takes this much.
constexpr double kBoundingShare = 0.7;
constexpr double kBoundingDelay = 0.15;

struct KernelRun {
  const run::Kernel* kernel = nullptr;
  tiles::KernelTally tally;
  uint64_t calls = 0, blocks = 0;
  double cycles = 0;  // Of its blocks, each with the memory to itself.

  CoreKind kind() const {
    if (kernel->cube == 0) return CoreKind::Vector;
    return kernel->vector[0] == 0 && kernel->vector[1] == 0 ? CoreKind::Cube : CoreKind::Mixed;
  }

  // Raw intrinsics move bytes too.
  bool is_plain() const { return !kernel->moves_tiles && tally.bytes_loaded + tally.bytes_stored == 0; }
};

void add(tiles::KernelTally& sum, tiles::KernelTally& part) {
  for (int subcore = 0; subcore < kSubcores; ++subcore) {
    for (int pipe = 0; pipe < device::kPipes; ++pipe) sum.busy[subcore][pipe] += part.busy[subcore][pipe];
  }
  for (int buffer = 0; buffer < device::kBuffers; ++buffer)
    sum.buffer_peaks[buffer] = std::max(sum.buffer_peaks[buffer], part.buffer_peaks[buffer]);
  sum.bytes_loaded += part.bytes_loaded;
  sum.bytes_stored += part.bytes_stored;
  sum.flops += part.flops;
  if (sum.is_outlasted_by(part.timeline.cycles, part.timeline.task)) sum.timeline = std::move(part.timeline);
}

const run::Kernel* find_kernel(const run::Program& program, const std::string& name, bool is_exchange) {
  if (is_exchange) {
    for (const auto& [key, kernel] : program.exchanges) {
      if (kernel.name == name) return &kernel;
    }
  }
  for (const auto& [parts, kernel] : program.combined) {
    if (kernel.name == name) return &kernel;
  }
  return &*std::ranges::find(program.kernels, name, &run::Kernel::name);
}

// Gathers what the threads have tallied into what the tasks ask of the chip.
class RunTally {
 public:
  RunTally(const run::Program& program, const RunTrace& trace, std::span<tiles::Tally> tallies,
           const Chip::Timing& timing)
      : trace_(trace), traffic_(trace.operands.size()) {
    list_tasks(program);
    for (tiles::Tally& tally : tallies) {
      for (const tiles::BlockTime& time : tally.blocks) add_block(time);
      for (const tiles::OperandTraffic& part : tally.operands) add_traffic(part);
      for (KernelRun& kernel : kernels) add(kernel.tally, tally.kernels[kernel.kernel->name.c_str()]);
    }
    CacheModel cache(trace, timing);
    for (size_t task = 0; task < nodes_.size(); ++task) add_demand(demand.tasks[task], *nodes_[task], cache);
  }

  std::vector<KernelRun> kernels;  // In the order of their first calls.
  RunDemand demand;

 private:
  void list_tasks(const run::Program& program) {
    std::unordered_map<int32_t, size_t> kernel_of_name;
    size_t blocks = 0;
    for (const RunTrace::Node& node : trace_.nodes) {
      if (node.kernel == RunTrace::kNone) continue;
      const auto [entry, is_new] = kernel_of_name.try_emplace(node.kernel, kernels.size());
      if (is_new) kernels.push_back({find_kernel(program, trace_.names[node.kernel], node.is_exchange)});
      KernelRun& kernel = kernels[entry->second];
      ++kernel.calls;
      kernel.blocks += node.blocks;
      demand.tasks.push_back({kernel.kind(), entry->second, blocks});
      nodes_.push_back(&node);
      blocks += node.blocks;
    }
    demand.kernels = kernels.size();
    demand.blocks.resize(blocks);
  }

  void add_block(const tiles::BlockTime& time) {
    BlockDemand& block = demand.blocks[demand.tasks[time.task].first_block + time.block];
    block.cycles = static_cast<double>(time.cycles);
    block.l2_bytes = static_cast<double>(time.traffic);
  }

  void add_traffic(const tiles::OperandTraffic& part) {
    Traffic& sum = traffic_[nodes_[part.task]->first_operand + part.operand];
    sum.read += static_cast<double>(part.read);
    sum.written += static_cast<double>(part.written);
  }

  void guess_plain_code(const RunTrace::Node& node, std::span<BlockDemand> blocks) {
    for (size_t index = node.first_operand; index < node.first_operand + node.operand_count; ++index) {
      const RunTrace::Operand& operand = trace_.operands[index];
      const int64_t elements = (detail::element_count(operand.region) + node.blocks - 1) / node.blocks;
      const auto bytes = static_cast<double>(elements * operand.region.element_bytes);
      for (BlockDemand& block : blocks) {
        block.cycles += static_cast<double>(kPlainCyclesForEachElement * elements);
        block.l2_bytes += bytes;
      }
      Traffic& traffic = traffic_[index];
      (operand.role == detail::Role::In ? traffic.read : traffic.written) += bytes * node.blocks;
    }
  }

  // The blocks of a task share its misses as they share its traffic.
  void add_demand(const TaskDemand& task, const RunTrace::Node& node, CacheModel& cache) {
    KernelRun& kernel = kernels[task.kernel];
    const std::span blocks(demand.blocks.data() + task.first_block, node.blocks);
    if (kernel.is_plain()) guess_plain_code(node, blocks);
    double traffic = 0;
    for (const BlockDemand& block : blocks) traffic += block.l2_bytes;
    const double missed =
        cache.hbm_bytes(node, std::span(traffic_).subspan(node.first_operand, node.operand_count));
    const double miss_rate = missed / std::max(1.0, traffic);
    for (BlockDemand& block : blocks) {
      block.hbm_bytes = block.l2_bytes * miss_rate;
      kernel.cycles += block.cycles;
    }
  }

  const RunTrace& trace_;
  std::vector<const RunTrace::Node*> nodes_;  // By task.
  std::vector<Traffic> traffic_;              // As in RunTrace::operands.
};

// Of two vector cores, the busier counts.
std::map<std::string, double> pipe_shares(const KernelRun& run) {
  std::map<std::string, double> shares;
  for (int subcore = 0; subcore < kSubcores; ++subcore) {
    const std::string core = run.kind() != CoreKind::Mixed ? "" : subcore == 0 ? "cube " : "vector ";
    for (int pipe = 0; pipe < device::kPipes; ++pipe) {
      if (run.tally.busy[subcore][pipe] == 0) continue;
      double& share = shares[core + device::kPipeNames[pipe]];
      share = std::clamp(static_cast<double>(run.tally.busy[subcore][pipe]) / run.cycles, share, 1.0);
    }
  }
  return shares;
}

std::string bound_of(const KernelRun& run, const KernelEstimate& estimate,
                     const Placement::KernelTimes& times) {
  if (run.is_plain()) return "plain C++";
  if (times.hbm_delay + times.l2_delay > kBoundingDelay * times.sum)
    return times.hbm_delay >= times.l2_delay ? "HBM" : "L2";
  const double dispatch =
      (kDispatchSeconds + kPickUpSeconds + kNoticeSeconds) * static_cast<double>(run.blocks);
  if (dispatch > estimate.core_seconds) return "dispatch";
  const auto busiest =
      std::ranges::max_element(estimate.pipes, {}, [](const auto& pipe) { return pipe.second; });
  return busiest->second >= kBoundingShare ? busiest->first : "waits";
}

KernelEstimate summarize(const KernelRun& run, const Placement::KernelTimes& times, double hz) {
  KernelEstimate estimate = {.name = run.kernel->name,
                             .calls = run.calls,
                             .blocks = run.blocks,
                             .seconds = times.span / hz,
                             .core_seconds = times.sum / hz,
                             .bytes_loaded = run.tally.bytes_loaded,
                             .bytes_stored = run.tally.bytes_stored,
                             .flops = run.tally.flops,
                             .pipes = pipe_shares(run)};
  estimate.bound = bound_of(run, estimate, times);
  for (int buffer = 0; buffer < device::kBuffers; ++buffer) {
    if (const int64_t peak = run.tally.buffer_peaks[buffer])
      estimate.buffer_peaks[device::kBufferNames[buffer]] = peak;
  }
  return estimate;
}

}  // namespace

RunTrace& Estimator::trace() {
  trace_.clear();
  return trace_;
}

tiles::Tally* Estimator::begin_run(bool in_detail) {
  for (tiles::Tally& tally : tallies_) {
    tally.chip = chip_;
    tally.keeps_timelines = in_detail;
    tally.blocks.clear();
    tally.operands.clear();
    tally.kernels.clear();
  }
  return tallies_.data();
}

device::Estimate Estimator::finish(const run::Program& program, const RunTrace* trace) {
  const Chip::Timing& timing = chip_of(chip_).timing;
  const RunTrace& graph = trace != nullptr ? *trace : trace_;
  RunTally run(program, graph, tallies_, timing);
  Placement placement = place_on_chip(graph, run.demand, timing);

  std::vector<size_t> longest_first(run.kernels.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::ranges::stable_sort(longest_first, std::greater(),
                           [&](size_t kernel) { return placement.kernels[kernel].span; });
  device::Estimate estimate = {.is_made = true, .chip = chip_, .seconds = placement.cycles / timing.hz};
  for (const size_t kernel : longest_first) {
    estimate.kernels.push_back(summarize(run.kernels[kernel], placement.kernels[kernel], timing.hz));
    if (trace != nullptr) estimate.timelines.push_back(std::move(run.kernels[kernel].tally.timeline));
  }
  if (trace != nullptr) estimate.blocks = std::move(placement.blocks);
  return estimate;
}

}  // namespace tilestitch::cpu
