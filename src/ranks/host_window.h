// A window in the host's memory.
#pragma once

#include <memory>

#include "ranks/window.h"

namespace tilestitch::ranks {

// Its memory has no name, so nothing can be left behind. A peer opens it through this process's entry in
// /proc, which only the same user may.
std::unique_ptr<Window> make_host_window(uint64_t bytes);

}  // namespace tilestitch::ranks
