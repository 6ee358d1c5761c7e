// What a chip writes from the address of an instruction's tmp.
#pragma once

#include "tiles/instructions/operands/call.h"

namespace tilestitch::tiles {

// Reports a tmp that is too small, or that lies on an operand which the chip still needs.
void check_work_tile(const Call& call);

// Tells the checker of those bytes, if there are any.
void spoil_work_tile(const Call& call, Checker& check);

}  // namespace tilestitch::tiles
