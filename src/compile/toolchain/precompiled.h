// GCC reads NAME.gch in place of a header, and reports neither that file nor what went into it.
#pragma once

#include <filesystem>

#include "compile/toolchain/compiler_line.h"
#include "compile/toolchain/compiler_reports.h"

namespace tilestitch::compile {

// One that this compile might use, or empty. Relative paths start at `directory`.
std::filesystem::path find_precompiled_header(const CompilerLine& line, const SearchPath& search,
                                              const std::filesystem::path& directory);

}  // namespace tilestitch::compile
