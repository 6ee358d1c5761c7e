#pragma once

#include <stdint.h>

namespace tilestitch {

// Which cores run a kernel: the name of its subfolder.
enum class CoreKind : uint8_t { Cube, Vector, Mixed };

}  // namespace tilestitch
