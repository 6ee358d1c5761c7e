#include "compile/constants.h"

#include <charconv>
#include <cmath>
#include <optional>

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/suggest.h"
#include "base/text.h"

namespace tilestitch::compile {
namespace {

constexpr size_t kMostValues = 4096;
constexpr size_t kLongestText = 1024;

// The fields of detail::GivenValue. They are printed from numbers, so none of the user's text becomes code.
std::string given_value(std::string_view kind, bool negative, uint64_t magnitude, double real) {
  std::string exact = fmt::format("{:a}", real);
  if (std::isinf(real)) exact = real < 0 ? "-__builtin_inf()" : "__builtin_inf()";
  if (std::isnan(real)) exact = std::signbit(real) ? "-__builtin_nan(\"\")" : "__builtin_nan(\"\")";
  return fmt::format("::tilestitch::detail::GivenValue::{},{},{}ULL,{}", kind, negative, magnitude, exact);
}

template <class Number, class... Base>
std::optional<Number> parse_all(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<std::string> literal_for(std::string_view text) {
  if (text == "true" || text == "True") return given_value("Truth", false, 1, 1);
  if (text == "false" || text == "False") return given_value("Truth", false, 0, 0);
  const bool minus = text.starts_with('-');
  if (minus || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('-')) return std::nullopt;
  const double sign = minus ? -1 : 1;

  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (const auto whole = hexadecimal ? parse_all<uint64_t>(text.substr(2), 16) : std::nullopt) {
    return given_value("Whole", minus && *whole != 0, *whole, sign * static_cast<double>(*whole));
  }
  const auto real = parse_all<double>(text);
  if (!real) return std::nullopt;
  // Unlike a double, this holds every integer of 64 bits.
  const long double exact = parse_all<long double>(text).value_or(*real);
  const bool whole = exact < 0x1p64L && exact == std::floor(exact);
  if (!whole) return given_value("Real", false, 0, std::copysign(*real, sign));
  return given_value("Whole", minus && *real != 0, static_cast<uint64_t>(exact), sign * *real);
}

// Takes the text up to `end` off the front of `text`.
std::string_view take_until(std::string_view& text, std::string_view end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), taken.size() + end.size()));
  return taken;
}

}  // namespace

Constants::Constants(const std::map<std::string, std::string>& given) {
  if (given.size() > kMostValues) {
    throw ArgumentError(fmt::format("{} constants are over the limit of {}", given.size(), kMostValues));
  }
  for (const auto& [name, text] : given) {
    if (name.size() > kLongestText || !is_identifier(name)) {
      throw ArgumentError(
          fmt::format("'{}' cannot name a constant: it is not a C++ identifier", excerpt(name)));
    }
    const auto literal = text.size() <= kLongestText ? literal_for(trim(text)) : std::nullopt;
    if (!literal) {
      throw ArgumentError(fmt::format(
          "the constant '{}' is '{}', but must be true, false or a number that a double can hold, "
          "written like 128, 0x80, -0.5 or 1e-3",
          name, excerpt(text)));
    }
    values_[name] = {text, *literal};
  }
}

std::vector<std::string> Constants::flags() const {
  std::vector<std::string> flags;
  flags.reserve(values_.size());
  for (const auto& [name, value] : values_) {
    flags.push_back(fmt::format("-DTILESTITCH_DETAIL_VALUE_{}=~,(::tilestitch::detail::GivenValue{{{}}})",
                                name, value.literal));
  }
  return flags;
}

std::string Constants::literal(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : found->second.literal;
}

void Constants::refuse_blamed(std::string_view output, const std::string& file) const {
  for (std::string_view line : split(output, '\n')) {
    take_until(line, "tilestitch constant [");
    const std::string name(take_until(line, "] of type ["));
    const std::string_view type = take_until(line, "] ");
    if (!is_identifier(name)) continue;  // Another line, or the macro's own text.

    if (const auto given = values_.find(name); given != values_.end()) {
      throw ArgumentError(fmt::format("the constant '{}' is {}, which its type in {}, {}, cannot hold", name,
                                      given->second.text, file, type));
    }
    std::vector<std::string> others;
    for (const auto& [other, value] : values_) others.push_back(other);
    const std::string* similar = nearest(name, others);
    const std::string hint =
        similar != nullptr ? fmt::format(" ('{}' was given: did you mean '{}'?)", *similar, name) : "";
    throw ArgumentError(
        fmt::format("{0} needs a value for the constant '{1}' of type {2}{3}; give it at load, as in "
                    "--constant {1}=VALUE",
                    file, name, type, hint));
  }
}

void Constants::refuse_others(const std::set<std::string>& declared) const {
  for (const auto& [name, value] : values_) {
    if (declared.contains(name)) continue;
    throw ArgumentError(fmt::format("the program declares no constant '{}'; {}", name,
                                    suggest(name, {declared.begin(), declared.end()})));
  }
}

std::set<std::string> constants_named_in(std::string_view binary) {
  std::set<std::string> names;
  while (!binary.empty()) {
    take_until(binary, "tilestitch names [");
    const std::string_view name = take_until(binary, "]");
    if (is_identifier(name)) names.emplace(name);
  }
  return names;
}

}  // namespace tilestitch::compile
