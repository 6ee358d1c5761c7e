// Plays a run on the chip: the AICPU hands the blocks of ready tasks to free cores, the earliest task first.
#pragma once

#include <vector>

#include "base/core_kind.h"
#include "cpu/estimate/shared_memory.h"
#include "device/estimate.h"
#include "run/trace.h"

namespace tilestitch::cpu {

// What a block loses on its way to a core and back, in seconds. docs/estimate.md has the sources.
inline constexpr double kDispatchSeconds = 0.1e-6;  // For which the AICPU does nothing else.
inline constexpr double kPickUpSeconds = 0.8e-6;
inline constexpr double kNoticeSeconds = 0.6e-6;

struct TaskDemand {
  CoreKind kind;
  size_t kernel;       // Any numbering from 0.
  size_t first_block;  // In RunDemand::blocks.
};

struct RunDemand {
  size_t kernels = 0;
  std::vector<TaskDemand> tasks;  // By number.
  std::vector<BlockDemand> blocks;
};

// All times are cycles.
struct Placement {
  struct KernelTimes {
    double span = 0;  // For which any of its blocks runs.
    double sum = 0;   // Over its blocks, with the delays.
    double hbm_delay = 0, l2_delay = 0;
  };

  double cycles = 0;
  std::vector<KernelTimes> kernels;
  std::vector<device::PlacedBlock> blocks;  // As in RunDemand.
};

Placement place_on_chip(const run::RunTrace& trace, const RunDemand& demand, const Chip::Timing& timing);

}  // namespace tilestitch::cpu
