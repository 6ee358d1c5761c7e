// The AICores and their registers. All cores are fibres on the thread of the stream that launched them.
#pragma once

#include "channel.h"
#include "part.h"

namespace tilestitch::emulator {

// Called once, before anything runs.
void power_on_cores(const Part& part);

uint64_t register_window();

// Returns when every core has left the kernel. Throws Refusal.
void run_on_aicores(const Message& launch);

// Whoever is waiting may be waiting for this.
void notice_host_copy();

}  // namespace tilestitch::emulator
