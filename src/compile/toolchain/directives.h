// What the preprocessor directives of a file might look for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilestitch::compile {

// Conditions are not evaluated, so this errs towards too much.
struct Directives {
  std::vector<std::string> included;
  std::vector<std::string> beside;   // Those of `included` in quotes, sought first beside the file.
  std::vector<std::string> tested;   // With __has_include.
  std::vector<std::string> defined;  // Whatever looks like a header's name in a macro.
  bool includes_macro = false;       // As in #include NAME.
  bool tests_macro = false;          // As in __has_include(NAME).
};

Directives scan_directives(std::string_view source);

// The names between <> or "" on a line.
std::vector<std::string> header_names(std::string_view line);

}  // namespace tilestitch::compile
