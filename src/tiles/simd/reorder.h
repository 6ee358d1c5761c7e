#pragma once

#include "tiles/simd/plane.h"

namespace tilestitch::tiles {

struct ReorderLoops {};

}  // namespace tilestitch::tiles
