#include "tiles/cores/allowances.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include <fmt/core.h>

#include "base/text.h"

namespace tilestitch::tiles {
namespace {

constexpr std::string_view kKeyword = "tilestitch-allow";

struct Allowance {
  std::string_view rule;
  std::string_view reason;
};

std::optional<Allowance> parse(std::string_view line) {
  const size_t keyword = line.find(kKeyword);
  if (keyword == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(line.substr(keyword + kKeyword.size()));
  const size_t close = rest.find(')');
  if (!rest.starts_with('(') || close == std::string_view::npos) return Allowance{};
  std::string_view reason = trim(rest.substr(close + 1));
  if (reason.starts_with(':')) reason.remove_prefix(1);
  return Allowance{trim(rest.substr(1, close - 1)), trim(reason.substr(0, reason.find("*/")))};
}

bool is_only_comment(std::string_view line) {
  line = trim(without_byte_order_mark(line));
  return line.starts_with("//") || (line.starts_with("/*") && line.ends_with("*/"));
}

}  // namespace

const std::vector<std::string>& Allowances::lines_of(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  const std::filesystem::path path = std::filesystem::path(folder_) / file;
  std::error_code ignored;
  if (is_new && is_regular_file(path, ignored)) {
    std::ifstream source(path);
    for (std::string line; std::getline(source, line);) entry->second.push_back(line);
  }
  return entry->second;
}

void Allowances::apply(device::Hazard& hazard) {
  const std::string_view rule = name_of(hazard.rule);
  std::string advice;
  for (const device::SourceLine& place : {hazard.at, hazard.other}) {
    const std::vector<std::string>& lines = lines_of(place.file);
    if (place.number > std::ssize(lines)) continue;
    for (int number = place.number; number >= 1; --number) {
      if (number < place.number && !is_only_comment(lines[number - 1])) break;
      const std::optional<Allowance> allowance = parse(lines[number - 1]);
      if (!allowance) continue;
      if (allowance->rule == rule && !allowance->reason.empty()) {
        hazard.allowed_because = allowance->reason;
        return;
      }
      if (allowance->rule == rule || std::ranges::count(device::kRuleNames, allowance->rule) == 0) {
        advice = fmt::format(". The comment at {}:{} silences nothing; write // {}({}): REASON", place.file,
                             number, kKeyword, rule);
      }
    }
  }
  hazard.message += advice;
}

}  // namespace tilestitch::tiles
