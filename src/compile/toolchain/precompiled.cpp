#include "compile/toolchain/precompiled.h"

#include "base/files.h"
#include "compile/toolchain/directives.h"

namespace tilestitch::compile {

namespace fs = std::filesystem;

fs::path find_precompiled_header(const CompilerLine& line, const SearchPath& search,
                                 const fs::path& directory) {
  // Only a header that the command or the source itself includes can be precompiled.
  std::vector<std::string> names = line.values_of("-include");
  std::vector<std::string> folders = search.all();
  folders.emplace_back(".");
  for (const std::string& source : line.sources) {
    std::error_code ignored;
    if (!fs::is_regular_file(directory / source, ignored)) continue;  // A pipe can be read only once.
    const Directives directives = scan_directives(try_read_file(directory / source).value_or(""));
    names.insert(names.end(), directives.included.begin(), directives.included.end());
    folders.push_back(fs::path(source).parent_path());
  }
  for (const std::string& name : names) {
    for (const std::string& folder : folders) {
      fs::path found = resolved(directory / folder / (name + ".gch"));
      if (!found.empty()) return found;
    }
  }
  return {};
}

}  // namespace tilestitch::compile
