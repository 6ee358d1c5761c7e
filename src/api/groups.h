// Opens a device in a group.
#pragma once

#include "device/backend.h"

namespace tilestitch::api {

using OpenBackend = std::unique_ptr<device::Backend> (*)(const device::DeviceName& name,
                                                         DeviceOptions options);

// With the other ranks. Unless the name has an id, or the options have threads, they divide those of their
// host.
std::unique_ptr<device::Backend> open_in_group(OpenBackend open, device::DeviceName name, bool has_id,
                                               DeviceOptions options);

}  // namespace tilestitch::api
