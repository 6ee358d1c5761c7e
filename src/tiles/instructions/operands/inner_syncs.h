// Flags within an instruction that depend on more than its row and its accesses.
#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// What a flag between two pipes does.
inline void hand_over(pipe_t from, pipe_t to) {
  if (CoreMonitor* const monitor = this_core().monitor) monitor->wait(to, monitor->after(from));
}

}  // namespace tilestitch::tiles
