#include "compile/toolchain/directives.h"

#include "base/text.h"

namespace tilestitch::compile {
namespace {

void scan_include(std::string_view directive, Directives& found) {
  const size_t keyword_end = std::min(directive.find_first_of(" \t<\""), directive.size());
  const std::string_view operand = trim(directive.substr(keyword_end));
  const Words names = header_names(operand);
  if (names.empty() || (operand[0] != '<' && operand[0] != '"')) {
    found.includes_macro = true;
    return;
  }
  found.included.push_back(names[0]);
  if (operand[0] == '"') found.beside.push_back(names[0]);
}

// Both __has_include(...) and __has_include_next(...).
void scan_tests(std::string_view directive, Directives& found) {
  for (size_t at = 0; (at = directive.find("__has_include", at)) != std::string_view::npos;) {
    at = std::min(directive.find_first_not_of("_abcdefghijklmnopqrstuvwxyz \t", at), directive.size());
    if (!directive.substr(at).starts_with('(')) continue;
    const std::string_view operand = directive.substr(at + 1, directive.find(')', at) - at - 1);
    const Words names = header_names(operand);
    found.tested += names;
    if (names.empty()) found.tests_macro = true;
  }
}

// `directive` is what follows the #.
void scan_directive(std::string_view directive, Directives& found) {
  if (directive.starts_with("include") || directive.starts_with("import")) {
    scan_include(directive, found);
    return;
  }
  if (directive.starts_with("define")) found.defined += header_names(directive);
  scan_tests(directive, found);
}

}  // namespace

Directives scan_directives(std::string_view source) {
  // A carriage return ends a line too, with or without a line feed.
  std::string text = replace_all(without_byte_order_mark(source), "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  text = replace_all(text, "\\\n", "");

  Directives found;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (line.starts_with("/*") && contains(line, "*/")) line = trim(line.substr(line.find("*/") + 2));
    if (line.starts_with('#')) scan_directive(trim(line.substr(1)), found);
  }
  return found;
}

Words header_names(std::string_view line) {
  Words names;
  for (size_t open = 0; (open = line.find_first_of("<\"", open)) != std::string_view::npos; ++open) {
    const size_t close = line.find_first_of(line[open] == '<' ? "<>" : "\"", open + 1);
    if (close == std::string_view::npos || line[close] == '<' || close == open + 1) continue;
    names.emplace_back(line.substr(open + 1, close - open - 1));
    open = close;
  }
  return names;
}

}  // namespace tilestitch::compile
