// The checker runs only on a CPU device. So a checked NPU, or its emulator, first has each run rehearsed on
// the CPU device of its chip, on copies of the arguments, and gets the run only if that passes.
#pragma once

#include "device/backend.h"

namespace tilestitch::api {

class RehearsedProgram final : public device::LoadedProgram {
 public:
  // `npu` has a rehearsal device.
  RehearsedProgram(device::Backend& npu, std::unique_ptr<device::LoadedProgram> program,
                   std::unique_ptr<device::LoadedProgram> rehearsal)
      : npu_(npu), program_(std::move(program)), rehearsal_(std::move(rehearsal)) {}

  run::RunResult run(const device::RunRequest& request) override;

 private:
  std::vector<Array> copy_tensors(std::vector<run::Binding>& bindings, bool on_host) const;

  device::Backend& npu_;
  const std::unique_ptr<device::LoadedProgram> program_, rehearsal_;
};

}  // namespace tilestitch::api
