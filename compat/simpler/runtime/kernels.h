// From the func_ids of a task to the kernel that runs it.
#pragma once

#include <vector>

#include <tilestitch_simpler/task_args.h>
#include "call.h"
#include "fatal.h"

namespace tilestitch::simpler {

struct TaskKernel {
  const detail::KernelHandle* handle = nullptr;
  const char* name = nullptr;  // Of its first part.
  bool is_one_vector = false;
  int32_t cores = 1;  // For each block.
};

class Kernels {
 public:
  Kernels(detail::RuntimeApi& host, const Call& call, Fatal& fatal) : host_(host), fatal_(fatal) {
    for (const Call::Kernel* kernel = call.kernels(); kernel < call.kernels() + call.kernel_count; ++kernel) {
      const auto id = static_cast<size_t>(kernel->id);
      if (id >= by_id_.size()) by_id_.resize(id + 1);
      by_id_[id] = {host.kernel(kernel->name, {}), kernel->name, kernel->is_cube == 0};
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
        fatal_.set(PTO2_ERROR_INVALID_ARGS, site, "no incore has the func_id %d", id);
      } else if (part.is_one_vector != (seat > 0)) {
        fatal_.set(PTO2_ERROR_INVALID_ARGS, site,
                   "func_id %d (%s) is submitted to an %s core, but that is not its core_type", id, part.name,
                   seat > 0 ? "aiv" : "aic");
      }
      parts[seat] = part.handle;
      if (count++ == 0) first = part;
    }
    if (count == 0) fatal_.invalid(site, "the task names no kernel");
    if (count == 1 || fatal_.is_set()) return first;
    return {host_.combine(parts[0], parts[1], parts[2]), first.name, /*is_one_vector=*/false, count};
  }

 private:
  detail::RuntimeApi& host_;
  Fatal& fatal_;
  std::vector<TaskKernel> by_id_;
};

}  // namespace tilestitch::simpler
