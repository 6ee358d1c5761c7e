#include "compile/folder/recorded_names.h"

#include <algorithm>
#include <sstream>

#include "base/elf.h"

namespace tilestitch::compile {

RecordedNames recorded_names(std::string_view program, detail::NameKind kind) {
  const std::optional<Elf> elf = Elf::parse(program);
  if (!elf) return {};
  const auto section =
      std::ranges::find(elf->sections(), TILESTITCH_DETAIL_NAMES_SECTION, &Elf::Section::name);
  if (section == elf->sections().end()) return {};

  std::string text(section->bytes);
  std::erase_if(text, [](char c) { return c == '$' || c == '#'; });  // What assemblers put before a number.
  std::istringstream records(text);
  RecordedNames names{.is_whole = true};
  for (std::string record; std::getline(records, record, '\0');) {
    std::istringstream numbers(record);
    if (int recorded = 0; !(numbers >> recorded) || recorded != static_cast<int>(kind)) continue;
    int64_t words[detail::kRecordedNameBytes / 8 + 1] = {};
    for (size_t i = 0; i + 1 < std::size(words); ++i) numbers >> words[i];
    if (numbers) {
      names.known.emplace(reinterpret_cast<const char*>(words));
    } else {
      names.is_whole = false;
    }
  }
  return names;
}

}  // namespace tilestitch::compile
