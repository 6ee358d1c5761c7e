#include <charconv>
#include <cmath>

#include <fmt/core.h>
#include <tilestitch/cache.h>
#include <tilestitch/error.h>

#include "base/text.h"

namespace tilestitch {

uint64_t parse_size(const std::string& text, const std::string& source) {
  std::string upper(trim(text));
  for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  double number = -1;
  const char* number_end = std::from_chars(upper.data(), upper.data() + upper.size(), number).ptr;
  std::string_view unit = trim(number_end);

  const size_t power = std::string_view("KMGT").find(unit.empty() ? 'B' : unit[0]);
  if (power != std::string_view::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(power + 1));
    unit.remove_prefix(unit.substr(1) == "IB" ? 2 : 1);
  }
  if (number >= 0 && number < 0x1p63 && (unit.empty() || unit == "B")) return static_cast<uint64_t>(number);
  throw ArgumentError(
      fmt::format("{} is '{}', but must be a size such as 500M or 2G", source, excerpt(text)));
}

}  // namespace tilestitch
