// A window in an NPU's memory, which the other chips of the host map through CANN's virtual memory calls.
#pragma once

#include "ascend/host/npu.h"
#include "ranks/window.h"

namespace tilestitch::ascend {

// Each rank needs a process and a chip of its own. The thread need not have entered the device, here or in
// the window's methods. One that throws undoes its own steps, and may be called again.
std::unique_ptr<ranks::Window> make_window(Npu& npu, uint64_t bytes);

}  // namespace tilestitch::ascend
