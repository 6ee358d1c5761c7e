// How a checked device compiles kernels, so that the checker sees their plain loads and stores.
#pragma once

#include <tilestitch/build.h>

#include "compile/folder/folder.h"

namespace tilestitch::cpu {

// False if the kernels have a sanitizer of their own, or other tile headers than ours, whose instructions
// would all look like plain C++.
bool can_watch(const BuildOptions& options);

void add_watching(compile::Toolchain& toolchain, const BuildOptions& options);

}  // namespace tilestitch::cpu
