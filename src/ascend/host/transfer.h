// Copies a tensor of any layout between the host and a device, and nothing between its elements.
#pragma once

#include "ascend/host/npu.h"
#include "run/layout.h"

namespace tilestitch::ascend {

// The layouts have one shape, and the thread has entered the device.
void upload_elements(const Npu& npu, run::Layout on_host, run::Layout on_device);
void download_elements(const Npu& npu, run::Layout on_device, run::Layout on_host);

}  // namespace tilestitch::ascend
