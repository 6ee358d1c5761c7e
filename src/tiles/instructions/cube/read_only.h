// The global memory that stays as it is while a kernel runs: what the kernel takes as In, and in no other
// role. No other task writes that meanwhile. Another rank may, so a call that meets one has none.
#pragma once

#include "tiles/cores/core.h"

namespace tilestitch::tiles {

// The end of the argument that has these bytes. Null if they may change, or if the call's roles are not
// known.
const uint8_t* end_of_read_only(Core& core, const AddressRange& bytes);

}  // namespace tilestitch::tiles
