// Each box of the Acc buffer has a unit flag, which outlives the kernel.
#pragma once

namespace tilestitch::tiles {

// Reports a flag that the running core's kernel has left set. Call it when the kernel ends.
void check_unit_flags_clear();

}  // namespace tilestitch::tiles
