// Checks the files that a compile read against its pins.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compile/toolchain/compiler_reports.h"
#include "compile/toolchain/pin.h"

namespace tilestitch::compile {

// A header of a pinned prefix that came from another folder.
struct Stray {
  std::string name;  // As it is included: the prefix and the rest.
  std::filesystem::path folder;
};

// `read` is a source and then its headers, as the compiler spells them. Relative paths start at `directory`.
std::vector<Stray> find_strays(const Pin& pin, const std::vector<std::string>& read, const SearchPath& search,
                               const std::filesystem::path& directory);

// Throws CompileError for the first stray.
void prove_pins(const std::vector<Pin>& pins, const std::vector<std::string>& read, const SearchPath& search,
                const std::filesystem::path& directory);

}  // namespace tilestitch::compile
