// Gives a run its place in a stream of the caller's, with no wait on the caller's thread.
//
// A run needs the host from start to end, to copy its arguments and to grant it memory, so it cannot simply
// be launched on that stream. The stream gets an event, after which the run may begin, and then a wait for a
// word of device memory, which is raised when the run has ended.
#pragma once

#include "ascend/host/npu.h"
#include "device/backend.h"

namespace tilestitch::ascend {

// Throws ArgumentError if the handle is no stream of this device, or RunError.
std::unique_ptr<device::StreamHold> hold_stream(Npu& npu, cann::Handle stream);

}  // namespace tilestitch::ascend
