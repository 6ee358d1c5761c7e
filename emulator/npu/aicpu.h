// The AICPU's scheduler: it finds an op's library in the device's file system, and runs its blocks.
#pragma once

#include "channel.h"

namespace tilestitch::emulator {

// Returns when the launch has ended. Throws Refusal.
void run_on_aicpu(const Message& launch);

}  // namespace tilestitch::emulator
