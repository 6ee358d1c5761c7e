// The files that a program is compiled from, laid out so that they compile the same anywhere.
#pragma once

#include <map>
#include <set>

#include "base/zip.h"
#include "compile/folder/source.h"

namespace tilestitch::compile {

// All paths are those of members.
struct SourceLayout {
  std::string folder;
  std::vector<std::string> include;
  std::map<std::string, std::string> pins;
};

struct SourceTree {
  SourceLayout layout;
  std::vector<ZipMember> files;  // Sorted.
};

// The program, its own kernels, the included ones that are `used`, and the headers that they may include
// under any condition: from the folder, the included ones, the pins and the environment's search path, but
// not from the system, the toolkit or us.
SourceTree gather_sources(const Source& source, const std::set<fs::path>& used, const BuildOptions& options);

}  // namespace tilestitch::compile
