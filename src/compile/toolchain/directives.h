// What the preprocessor directives of a file might look for.
#pragma once

#include <string_view>

#include "base/words.h"

namespace tilestitch::compile {

// Conditions are not evaluated, so this errs towards too much.
struct Directives {
  Words included;
  Words beside;                 // Those of `included` in quotes, sought first beside the file.
  Words tested;                 // With __has_include.
  Words defined;                // Whatever looks like a header's name in a macro.
  bool includes_macro = false;  // As in #include NAME.
  bool tests_macro = false;     // As in __has_include(NAME).
};

Directives scan_directives(std::string_view source);

// The names between <> or "" on a line.
Words header_names(std::string_view line);

}  // namespace tilestitch::compile
