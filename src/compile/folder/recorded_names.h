// Reads what <tilestitch/detail/argument_names.h> has put into a program's binary.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <tilestitch/detail/argument_names.h>

namespace tilestitch::compile {

struct RecordedNames {
  std::set<std::string> known;
  bool is_whole = false;  // Otherwise the program computes some.

  // Sorted, if they are all.
  std::optional<std::vector<std::string>> all() const {
    return is_whole ? std::optional(std::vector(known.begin(), known.end())) : std::nullopt;
  }
};

RecordedNames recorded_names(std::string_view program, detail::NameKind kind);

}  // namespace tilestitch::compile
