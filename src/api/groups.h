// Opens a device in a group.
#pragma once

#include "device/backend.h"

namespace tilestitch::api {

using OpenBackend = std::unique_ptr<device::Backend> (*)(const device::DeviceName& name,
                                                         DeviceOptions options);

// All ranks call it together. The ranks of one host share out its NPUs unless the name has an id, and its
// CPUs unless the options give a number of threads.
std::unique_ptr<device::Backend> open_in_group(OpenBackend open, device::DeviceName name, bool has_id,
                                               DeviceOptions options);

}  // namespace tilestitch::api
