// Reads the first error out of what GCC or Clang has printed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilestitch::compile {

struct SourcePlace {
  std::string file;  // As the compiler spells it.
  int line = 0;
};

struct Instantiation {
  SourcePlace requested_at;
  std::string instance;  // The template and its arguments, in the compiler's words.
};

struct FirstError {
  SourcePlace place;
  std::string text;
  std::string assertion;             // The message, if it is a static_assert that failed.
  std::string condition;             // What the compiler says of that one's condition. May be empty.
  std::vector<Instantiation> stack;  // What led to it, the innermost first.
};

// Nothing if no line of a source is blamed.
std::optional<FirstError> find_first_error(std::string_view output);

}  // namespace tilestitch::compile
