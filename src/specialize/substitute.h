// The two substitutions of a manifest. Each makes one pass, so inserted text is never read again.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tilestitch::specializer {

struct Placeholders {
  std::string resource;
  std::string output;
  std::function<std::string()> source_folder;  // Asked only when needed. It may throw ArgumentError.
};

// Throws ArgumentError, with the byte offset, for a placeholder that is unknown, unclosed or has no value.
std::string expand_placeholders(std::string_view text, const Placeholders& values);

struct Template {
  std::string_view constant;
  std::string_view text;
  std::string_view replacement;
};

// Replaces every occurrence of each template. Where two overlap, the one that starts first wins, and then the
// longer. Throws ArgumentError if that leaves a template with none.
std::string fill_templates(std::string_view text, const std::vector<Template>& templates);

}  // namespace tilestitch::specializer
