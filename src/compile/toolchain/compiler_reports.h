// Reads what GCC and Clang report about the headers of a compile.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilestitch::compile {

// The prerequisites of the first rule in a dependency file, as -MD writes it.
std::vector<std::string> parse_dependencies(std::string_view text);

// The folders searched for headers, in order and as the compiler spells them.
struct SearchPath {
  bool reported = false;
  std::vector<std::string> quoted;   // Only for #include "...".
  std::vector<std::string> angled;   // For both forms.
  std::vector<std::string> ignored;  // Absent or repeated.

  // The ignored ones first, since their place is not reported.
  std::vector<std::string> all() const;
};

// Takes the lines that -v or -Wp,-v print about the search path out of a compiler's output.
SearchPath extract_search_path(std::string& output);

}  // namespace tilestitch::compile
