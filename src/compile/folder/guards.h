// Kernels hide code behind the device compiler's macros, and may clash with its built-in names.
#pragma once

#include "compile/recipe.h"

namespace tilestitch::compile {

// For a kernel that was written when a CPU had neither. `file` is relative to `folder`.
std::vector<Retry> retries_for_kernel(const fs::path& folder, const fs::path& file);

// Whether the source tests a macro that names a chip or a kind of core.
bool has_guard(const fs::path& source);

// Whether the kernel in this object or library only returns.
bool does_nothing(const fs::path& binary);

}  // namespace tilestitch::compile
