#pragma once

#include <tilestitch/detail/abi.h>

#include "part.h"

namespace tilestitch::emulator {

// Is the device, for the host at the other end of the control socket, until that host is gone.
TILESTITCH_API void serve(const Part& part);

}  // namespace tilestitch::emulator
