// What the blocks that one thread has run would take on the chip, each with the memory to itself. Figures are
// whole cycles, so that their sum does not depend on which thread ran which block.
#pragma once

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "device/estimate.h"

namespace tilestitch::tiles {

struct BlockTime {
  uint64_t task;
  int32_t block;
  int64_t cycles;
  int64_t traffic;  // Bytes, in whole sectors.
};

// Some of a task's traffic with one of its tensor arguments.
struct OperandTraffic {
  uint64_t task;
  size_t operand;
  int64_t read = 0, written = 0;
};

struct KernelTally {
  int64_t busy[kSubcores][device::kPipes] = {};
  int64_t buffer_peaks[device::kBuffers] = {};
  int64_t bytes_loaded = 0, bytes_stored = 0;
  int64_t flops = 0;
  device::PipeTimeline timeline;  // Of the longest block that is the first of its task.

  bool is_outlasted_by(int64_t cycles, uint64_t task) const {
    return cycles > timeline.cycles || (cycles == timeline.cycles && task < timeline.task);
  }
};

struct alignas(64) Tally {
  ChipId chip{};
  bool keeps_timelines = false;
  std::vector<BlockTime> blocks;
  std::vector<OperandTraffic> operands;
  std::unordered_map<const char*, KernelTally> kernels;  // By TaskName::kernel.

  OperandTraffic& traffic_with(uint64_t task, size_t operand) {
    for (auto entry = operands.rbegin(); entry != operands.rend() && entry->task == task; ++entry) {
      if (entry->operand == operand) return *entry;
    }
    return operands.emplace_back(OperandTraffic{task, operand});
  }
};

}  // namespace tilestitch::tiles
