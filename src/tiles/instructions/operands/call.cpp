#include "tiles/instructions/operands/call.h"

#include <string_view>

namespace tilestitch::tiles {
namespace {

bool names_source(std::string_view word) {
  constexpr std::string_view kOthers[] = {"a", "b", "mask", "indices", "scale", "offset", "prefix"};
  return word.starts_with("src") || std::ranges::count(kOthers, word) != 0;
}

// From the instruction's first form.
std::string_view source_name(const Row& row, int64_t number) {
  std::string_view form = row.forms;
  form = form.substr(0, form.find('\n'));
  while (!form.empty()) {
    const std::string_view word = form.substr(0, form.find_first_of("()[], "));
    if (names_source(word) && number-- == 0) return word;
    form.remove_prefix(std::min(word.size() + 1, form.size()));
  }
  return "a source";
}

}  // namespace

std::string name_of(const Call& call, const TileAccess& access) {
  const auto earlier = call.accesses.first(call.index_of(access));
  const std::string_view name =
      Call::is_read(access)
          ? source_name(call.instruction.row(), std::ranges::count_if(earlier, Call::is_read))
          : "dst";
  return fmt::format("{} at 0x{:x}", name, this_core().offset(*access.tile));
}

}  // namespace tilestitch::tiles
