// Ops of your own on the AICPU of an Ascend device.
#pragma once

#include <tilestitch/tilestitch.h>

namespace tilestitch {

// A library of C functions `uint32_t op(void* arguments)`, installed on the AICPU as tilestitch's runtime is.
// An op that crashes, returns anything but 0 or outlives CANN's watchdog leaves the device unusable.
class TILESTITCH_API AicpuOps {
 public:
  // `file` is a shared library for the AICPU, or a .cpp file, which is compiled into one.
  AicpuOps(const Device& device, const std::filesystem::path& file, const std::vector<std::string>& names);

  // Calls the op once for each block, all with the same copy of the arguments, and waits for them. It takes
  // its turn among the runs of the device, and the interrupter stops only the wait for that.
  void launch(std::string_view name, const void* arguments, size_t bytes, int blocks = 1,
              const Interrupter* interrupter = nullptr) const;

  // Where an op finds a tensor that came from Device::tensor.
  uint64_t address_of(const Array& tensor) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace tilestitch
