// The sum over the ranks. Its order is theirs, so every rank gets the same bits in every run.
#pragma once

#include <tilestitch/detail/abi.h>

namespace tilestitch::ranks {

constexpr bool can_sum(Element element) {
  return element != Element::Bool && element < Element::Float64;
}

// Integers wrap around. Floats of 16 bits are added as float, and rounded once. `to` may be one of the terms,
// of which there are at least two.
void sum(Element element, char* to, const char* const* terms, int ranks, int64_t count);

}  // namespace tilestitch::ranks
