// Puts a failed static check of the tile header in a user's words. It works from the compiler's output, so a
// kernel that compiles pays nothing for it.
#pragma once

#include <string>
#include <string_view>

#include <tilestitch/detail/abi.h>

#include "device/chips.h"

namespace tilestitch::tiles {

// Up to three lines: what is refused and why, what to do, and the operands. `instance` is the template that
// the kernel names. What follows a colon in the `assertion` is its remedy.
TILESTITCH_API std::string describe_refusal(ChipId chip, std::string_view assertion,
                                            std::string_view condition, std::string_view instance);

}  // namespace tilestitch::tiles
