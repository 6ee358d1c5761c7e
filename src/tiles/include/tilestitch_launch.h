// For a project that uses the tile library without the runtime. A kernel for one core is simply called. This
// starts one that has several blocks, or cores that wait for each other.
#pragma once

#include <functional>

#include <tilestitch/detail/abi.h>

namespace tilestitch {

// Runs `blocks` blocks on the calling thread. With both functions, each block has a cube core and two vector
// cores; if one is empty, it has one core. Throws RunError, for a deadlock too.
TILESTITCH_API void launch(int blocks, const std::function<void()>& cube,
                           const std::function<void()>& vector);

}  // namespace tilestitch
