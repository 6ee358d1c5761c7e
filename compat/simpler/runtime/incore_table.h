// From the func_ids of a task to the kernel that runs it.
#pragma once

#include "run_state.h"

namespace tilestitch::simpler {

struct TaskKernel {
  const detail::KernelHandle* handle = nullptr;
  const char* name = nullptr;  // Of its first part.
  bool is_one_vector = false;
  int32_t cores = 1;  // For each block.
};

class IncoreTable {
 public:
  explicit IncoreTable(const RunState& run) : runtime_(run.runtime) {
    for (const IncoreEntry& incore : run.invocation.incores) {
      const auto id = static_cast<size_t>(incore.func_id);
      if (id >= by_id_.size()) by_id_.resize(id + 1);
      by_id_[id] = {runtime_.kernel(incore.name, {}), incore.name, incore.is_vector};
    }
  }

  // A mistake is fatal.
  TaskKernel find(const MixedKernels& kernels, Site site) {
    const int32_t ids[] = {kernels.aic_kernel_id, kernels.aiv0_kernel_id, kernels.aiv1_kernel_id};
    const detail::KernelHandle* parts[3] = {};
    TaskKernel first;
    int count = 0;
    for (int seat = 0; seat < 3; ++seat) {
      const int32_t id = ids[seat];
      if (id == INVALID_KERNEL_ID) continue;
      const TaskKernel part = static_cast<size_t>(id) < by_id_.size() ? by_id_[id] : TaskKernel{};
      if (part.handle == nullptr) {
        report_fatal(PTO2_ERROR_INVALID_ARGS, site, "no incore has the func_id %d", id);
      } else if (part.is_one_vector != (seat > 0)) {
        report_fatal(PTO2_ERROR_INVALID_ARGS, site,
                     "func_id %d (%s) is submitted to an %s core, but that is not its core_type", id,
                     part.name, seat > 0 ? "aiv" : "aic");
      }
      parts[seat] = part.handle;
      if (count++ == 0) first = part;
    }
    if (count == 0) report_invalid(site, "the task names no kernel");
    if (count == 1 || is_fatal()) return first;
    return {runtime_.combine(parts[0], parts[1], parts[2]), first.name, /*is_one_vector=*/false, count};
  }

 private:
  detail::RuntimeApi& runtime_;
  std::vector<TaskKernel> by_id_;
};

}  // namespace tilestitch::simpler
