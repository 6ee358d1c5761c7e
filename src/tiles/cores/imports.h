// What a compiled kernel may do, told from the instructions that it imports.
#pragma once

#include <tilestitch/detail/abi.h>

namespace tilestitch::tiles {

// Whether the kernel in this dlopen handle has an instruction that waits for another core.
TILESTITCH_API bool may_wait(void* library);

// Whether it has one that may be polling global memory.
TILESTITCH_API bool may_poll(void* library);

}  // namespace tilestitch::tiles
