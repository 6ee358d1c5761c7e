// Reads what GCC and Clang report about the headers of a compile.
#pragma once

#include <string>
#include <string_view>

#include "base/words.h"

namespace tilestitch::compile {

// The prerequisites of the first rule in a dependency file, as -MD writes it.
Words parse_dependencies(std::string_view text);

// The folders searched for headers, in order and as the compiler spells them.
struct SearchPath {
  bool reported = false;
  Words quoted;   // Only for #include "...".
  Words angled;   // For both forms.
  Words ignored;  // Absent or repeated.

  // The ignored ones first, since their place is not reported.
  Words all() const { return ignored + quoted + angled; }
};

// Takes the lines that -v or -Wp,-v print about the search path out of a compiler's output.
SearchPath extract_search_path(std::string& output);

}  // namespace tilestitch::compile
