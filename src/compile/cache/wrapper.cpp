#include "compile/cache/wrapper.h"

#include <utility>

#include "base/text.h"

namespace tilestitch::compile {

std::set<std::string> path_like_words(std::string_view script) {
  std::set<std::string> words;
  std::string word;
  for (const char letter : std::string(script) + ' ') {
    const bool is_punctuation = contains("/.+", {&letter, 1}) || (letter == '-' && !word.empty());
    const bool is_beyond_ascii = (letter & 0x80) != 0;
    if (is_identifier_letter(letter) || is_punctuation || is_beyond_ascii) {
      word += letter;
    } else if (!word.empty()) {
      words.insert(std::exchange(word, {}));
    }
  }
  return words;
}

std::vector<std::string> variables_passed_on(std::string_view script) {
  std::vector<std::string> names;
  const std::string joined = replace_all(replace_all(script, "\\\n", ""), "${", "$");
  for (const std::string_view line : split(joined, '\n')) {
    if (!contains(line, "$@")) continue;
    const std::vector<std::string_view> pieces = split(line.substr(0, line.find('>')), '$');
    for (auto piece = pieces.begin() + 1; piece != pieces.end(); ++piece) {
      const auto name_end = std::find_if_not(piece->begin(), piece->end(), is_identifier_letter);
      const std::string name(piece->begin(), name_end);
      if (is_identifier(name)) names.push_back(name);
    }
  }
  return names;
}

}  // namespace tilestitch::compile
