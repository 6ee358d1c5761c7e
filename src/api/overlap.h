// Whether strided tensors have a byte in common. The question is NP-hard, so a search that reaches
// kMaxOverlapSteps answers yes. Slices and transposes of one array take a few steps.
#pragma once

#include "device/layout.h"

namespace tilestitch::api {

inline constexpr int kMaxOverlapSteps = 100'000;

bool overlap(const device::Layout& a, const device::Layout& b);
bool overlaps_itself(device::Layout layout);

}  // namespace tilestitch::api
