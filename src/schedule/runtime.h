// What lasts from run to run on one device, so that a warm run allocates next to nothing.
#pragma once

#include <optional>
#include <vector>

#include "schedule/buffer.h"
#include "schedule/device.h"
#include "schedule/scratch.h"

namespace tilestitch::schedule {

// Made in two steps, because the cores need the scheduler. They must outlive it or be idle when it goes.
struct Runtime {
  void attach(Cores& device_cores, Memory& device_memory) {
    cores = &device_cores;
    memory = &device_memory;
    scratch.emplace(device_memory, device_cores);
  }

  Log log;
  Scheduler scheduler{log};
  stitch::Stitcher stitcher;  // Its numbers are positions in the log.
  stitch::Pool<Buffer> buffers;
  Cores* cores = nullptr;
  Memory* memory = nullptr;
  std::optional<Scratch> scratch;

  // The submitter's working lists.
  std::vector<Buffer*> live_buffers;
  std::vector<stitch::Access> accesses;
  std::vector<int32_t> operand_of_access;
  std::vector<stitch::Edge> edges;
};

}  // namespace tilestitch::schedule
