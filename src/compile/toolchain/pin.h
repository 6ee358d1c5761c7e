// A folder that all the headers of one prefix must come from, and the proof that a compile kept to it.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "compile/toolchain/compiler_reports.h"

namespace tilestitch::compile {

struct Pin {
  std::string prefix;
  fs::path folder;  // Absolute. It holds `prefix`.

  fs::path tree() const { return folder / prefix; }
};

// A header of a pinned prefix that came from another folder.
struct Stray {
  std::string name;  // As it is included: the prefix and the rest.
  fs::path folder;
};

// `read` is a source and then its headers, as the compiler spells them. Relative paths start at `directory`.
std::vector<Stray> find_strays(const Pin& pin, const Words& read, const SearchPath& search,
                               const fs::path& directory);

// Throws CompileError for the first stray.
void prove_pins(const std::vector<Pin>& pins, const Words& read, const SearchPath& search,
                const fs::path& directory);

}  // namespace tilestitch::compile
