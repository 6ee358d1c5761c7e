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
  int64_t read_traffic, write_traffic;  // Bytes, in whole sectors.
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
  std::unordered_map<const char*, KernelTally> kernels;  // By TaskName::kernel.
};

}  // namespace tilestitch::tiles
