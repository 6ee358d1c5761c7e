// Learns where a compiler searches for headers, and puts pinned folders first.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/process.h"
#include "compile/toolchain/compiler_reports.h"
#include "compile/toolchain/pin.h"

namespace tilestitch::compile {

// What a compiler does before it reads any source.
struct Probe {
  SearchPath search;
  std::vector<std::string> forced;  // Headers that it includes unasked.
  bool is_clang = false;
};

// Preprocesses an empty file, written to `scratch`, with the compiler and flags of `command`.
Probe probe_compiler(Command command, const std::filesystem::path& scratch, const std::atomic<bool>& stop);

// Adds the flags that make the pins win, even over folders that the compiler puts ahead of the user's.
// Returns the folders that the compiler searches.
SearchPath apply_pins(const std::vector<Pin>& pins, Command& command, const std::filesystem::path& scratch,
                      const std::atomic<bool>& stop);

}  // namespace tilestitch::compile
