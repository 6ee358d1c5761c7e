// For code that stays on a core of a Launch and calls one kernel after another, as the emulator's does.
#pragma once

#include <tilestitch/detail/abi.h>

namespace tilestitch::tiles {

// The running core's number in its Launch: three for each block, the cube core first.
TILESTITCH_API int core_number() noexcept;

// Lets the other cores run until `ready`, which something outside the Launch makes true.
TILESTITCH_API void wait_until(bool (*ready)(const void* context), const void* context);

// Call it before each kernel, which then finds neither the KernelState nor the count of polls of the last.
TILESTITCH_API void reset_core();

}  // namespace tilestitch::tiles
