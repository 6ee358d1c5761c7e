// Where the tensor arguments of a core's kernel lie.
#pragma once

#include "tiles/cores/core.h"

namespace tilestitch::tiles {

// In the order of its parameters. Empty if the kernel's signature is not known.
const std::vector<ArgumentSpan>& arguments_of(Core& core);

}  // namespace tilestitch::tiles
