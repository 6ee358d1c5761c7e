// The CPU device: programs and kernels are shared objects, and threads of this process are the cores.
#pragma once

#include "device/backend.h"

namespace tilestitch::cpu {

std::unique_ptr<device::Backend> open_device(ChipId chip, const DeviceOptions& options);

std::vector<Finding> inspect();

}  // namespace tilestitch::cpu
