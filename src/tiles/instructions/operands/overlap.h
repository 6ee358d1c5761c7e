// Where a destination may lie on a source.
#pragma once

#include "tiles/instructions/operands/call.h"

namespace tilestitch::tiles {

// Reports operands that share bytes in a way that the chip gets wrong.
void check_overlap(const Call& call);

}  // namespace tilestitch::tiles
