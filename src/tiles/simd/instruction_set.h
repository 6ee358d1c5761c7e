#pragma once

#include <tilestitch/detail/abi.h>

namespace tilestitch::tiles {

// The vector instruction set in use, such as "AVX2".
TILESTITCH_API const char* instruction_set();

}  // namespace tilestitch::tiles
