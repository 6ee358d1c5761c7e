// What lasts from run to run on one device, so that a warm run allocates next to nothing.
#pragma once

#include <optional>
#include <vector>

#include "run/symmetric_memory.h"
#include "schedule/cores.h"
#include "schedule/scratch.h"

namespace tilestitch::run {

// Made in two steps, because the cores need the scheduler. They must outlive it or be idle when it goes.
struct Runtime {
  void attach(schedule::Cores& device_cores, schedule::Memory& device_memory) {
    cores = &device_cores;
    memory = &device_memory;
    scratch.emplace(device_memory, device_cores);
  }

  schedule::TaskQueue queue;
  schedule::Scheduler scheduler{queue};
  std::optional<stitch::Stitcher> stitcher;  // Its numbers are positions in the queue.
  stitch::Pool<Buffer> buffers;
  schedule::Cores* cores = nullptr;
  schedule::Memory* memory = nullptr;
  std::optional<schedule::Scratch> scratch;
  // Made when they are first needed: one for the runs of a group, and one for those that are alone.
  std::unique_ptr<ranks::Exchange> group_exchange, lone_exchange;
  SymmetricMemory symmetric;

  // The submitter's working lists.
  std::vector<Buffer*> live_buffers;
  std::vector<stitch::Table*> open_tables;  // Of all but scratch, in the order of opening.
  detail::Operand operands[detail::kMaxParameters];
  std::vector<stitch::Access> accesses;
  std::vector<int32_t> operand_of_access;
  std::vector<stitch::Edge> edges;
};

}  // namespace tilestitch::run
