#pragma once

#include "tiles/cores/core.h"

namespace tilestitch::tiles {

void warn_once(const Instruction& instruction, fmt::string_view problem, fmt::format_args values);

}  // namespace tilestitch::tiles
