// Gives the host's tensors a place in device memory for the length of a run.
#pragma once

#include "ascend/host/npu.h"
#include "device/backend.h"

namespace tilestitch::ascend {

class Staging {
 public:
  explicit Staging(const Npu& npu) : npu_(npu) {}

  // The request's bindings, with device addresses. Tensors that overlap on the host overlap in the same way.
  std::vector<run::Binding> upload(const device::RunRequest& request);

  // Updates the tensors that were written, and moves the new outputs to HostMemory.
  void download(const device::RunRequest& request, run::RunResult& result) const;

 private:
  const Npu& npu_;
  DeviceBuffer buffer_;  // Kept for the next run.
};

}  // namespace tilestitch::ascend
