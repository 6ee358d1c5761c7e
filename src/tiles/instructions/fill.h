#pragma once

#include <pto/cpu/operands.hpp>

namespace tilestitch::tiles {

// The bits of the pad value.
uint64_t pad_element(pto::PadValue pad, Type type);

}  // namespace tilestitch::tiles
