#include "compile/folder/binary_facts.h"

#include <algorithm>
#include <set>
#include <sstream>

#include <tilestitch/detail/argument_names.h>

#include "base/elf.h"

namespace tilestitch::compile {

std::optional<std::vector<std::string>> argument_names(std::string_view program) {
  const std::optional<Elf> elf = Elf::parse(program);
  if (!elf) return std::nullopt;
  const auto section =
      std::ranges::find(elf->sections(), TILESTITCH_DETAIL_NAMES_SECTION, &Elf::Section::name);
  if (section == elf->sections().end()) return std::nullopt;

  std::string text(section->bytes);
  std::erase_if(text, [](char c) { return c == '$' || c == '#'; });  // What assemblers put before a number.
  std::istringstream records(text);
  std::set<std::string> names;
  for (std::string record; std::getline(records, record, '\0');) {
    if (record.empty()) continue;
    std::istringstream numbers(record);
    int64_t words[detail::kRecordedNameBytes / 8 + 1] = {};
    for (size_t i = 0; i + 1 < std::size(words); ++i) numbers >> words[i];
    if (!numbers) return std::nullopt;
    names.emplace(reinterpret_cast<const char*>(words));
  }
  return std::vector(names.begin(), names.end());
}

// The first is in the symbols that a kernel imports from our tile library. PTO's own headers leave no import,
// but a kernel for an NPU has debugging information, which names the second.
bool moves_tiles(std::string_view object) {
  return object.find("GlobalView") != object.npos || object.find("GlobalTensor") != object.npos;
}

}  // namespace tilestitch::compile
