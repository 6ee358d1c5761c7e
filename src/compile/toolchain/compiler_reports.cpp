#include "compile/toolchain/compiler_reports.h"

#include "base/text.h"

namespace tilestitch::compile {

Words parse_dependencies(std::string_view text) {
  const std::string lines = replace_all(text, "\r\n", "\n") + "\n\n";
  Words files;
  std::string word;
  bool after_targets = false;
  for (size_t at = 0; at + 1 < lines.size(); ++at) {
    // Backslashes are plain, except that those before a blank are doubled and one more protects the blank.
    const size_t slashes = lines.find_first_not_of('\\', at) - at;
    at += slashes;
    const char letter = lines[at];
    const bool blank = letter == ' ' || letter == '\t';
    const bool escaped = slashes > 0 && (blank ? slashes % 2 == 1 : letter == '#' || letter == '\n');
    word.append(blank ? slashes / 2 : slashes - (escaped ? 1 : 0), '\\');
    if (letter != '\n' && (!blank || escaped)) {
      word += letter;
      if (letter == '$' && lines[at + 1] == '$') ++at;
      continue;
    }
    if (after_targets && !word.empty()) files.push_back(word);
    after_targets = after_targets || word.ends_with(':');
    word.clear();
    if (letter == '\n' && !escaped && after_targets) break;
  }
  return files;
}

SearchPath extract_search_path(std::string& output) {
  SearchPath search;
  Words* list = nullptr;
  std::string rest;
  for (const std::string_view line : split(output, '\n')) {
    if (line == "#include \"...\" search starts here:") {
      list = &search.quoted;
    } else if (line == "#include <...> search starts here:") {
      list = &search.angled;
    } else if (line == "End of search list.") {
      list = nullptr;
      search.reported = true;
    } else if (list != nullptr && line.starts_with(' ')) {
      list->emplace_back(line.substr(1));
    } else if (line.starts_with("ignoring ") && contains(line, " directory \"") && line.ends_with('"')) {
      const std::string_view name = line.substr(line.find('"') + 1);
      search.ignored.emplace_back(name.substr(0, name.rfind('"')));
    } else if (!line.starts_with("  as it is a non-system directory") && !contains(line, " -cc1 version ")) {
      rest.append(line) += '\n';
    }
  }
  rest.erase(rest.find_last_not_of('\n') + 1);
  output = std::move(rest);
  return search;
}

}  // namespace tilestitch::compile
