// Learns where a compiler searches for headers, and puts pinned folders first.
#pragma once

#include <vector>

#include "base/files.h"
#include "base/process.h"
#include "compile/toolchain/compiler_line.h"
#include "compile/toolchain/compiler_reports.h"
#include "compile/toolchain/pin.h"

namespace tilestitch::compile {

// What a compiler does before it reads any source.
struct Probe {
  SearchPath search;
  Words forced;  // Headers that it includes unasked.
  bool is_clang = false;
};

// Preprocesses an empty file, written to `scratch`, with the compiler and flags of `command`.
Probe probe_compiler(Command command, const fs::path& scratch, const std::atomic<bool>& stop);

// GCC reads NAME.gch in place of a header, and reports neither that file nor what went into it. Returns one
// that this compile might use, or empty. Relative paths start at `directory`.
fs::path find_precompiled_header(const CompilerLine& line, const SearchPath& search,
                                 const fs::path& directory);

// Adds the flags that make the pins win, even over folders that the compiler puts ahead of the user's.
// Returns the folders that the compiler searches.
SearchPath apply_pins(const std::vector<Pin>& pins, Command& command, const fs::path& scratch,
                      const std::atomic<bool>& stop);

}  // namespace tilestitch::compile
