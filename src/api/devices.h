// What the entry points know of a device by its name alone.
#pragma once

#include "compile/folder/folder.h"
#include "device/backend.h"

namespace tilestitch::api {

// Throws ArgumentError.
void check_options(const device::DeviceName& name, const DeviceOptions& options);

// It needs the compilers, but not the device. An NPU's binaries come with its runtime.
compile::FolderBinaries build_for(const device::DeviceName& name, bool emulate, const compile::Source& source,
                                  const BuildOptions& options);

}  // namespace tilestitch::api
