// cce::printf. Each conversion goes to the C library alone, with the length that its argument really has.
#include <cstdio>
#include <span>

#include <tilestitch_printf.h>

#include "tiles/instructions/element.h"
#include "tiles/instructions/print/output.h"

namespace tilestitch::tiles {
namespace {

constexpr std::string_view kIntegerLetters = "diouxXc";
constexpr std::string_view kRealLetters = "fFeEgGaA";
constexpr std::string_view kPointerLetters = "sp";

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

struct Conversion {
  std::string options;  // From the % to the precision.
  std::string_view length;
  char letter = 0;
};

template <class Value>
std::string c_format(const std::string& format, Value value) {
  std::string text(std::max(0, std::snprintf(nullptr, 0, format.c_str(), value)), '\0');
  std::snprintf(text.data(), text.size() + 1, format.c_str(), value);
  return text;
}

std::string format_integer(const Conversion& conversion, const PrintedValue& value) {
  const Integer number = get_integer(&value.bits, value.type);
  if (conversion.letter == 'c') return c_format(conversion.options + 'c', static_cast<int>(number));
  if (is_one_of(conversion.letter, "di")) {
    return c_format(conversion.options + (number > INT64_MAX ? "llu" : "lld"),
                    static_cast<long long>(number));
  }
  int bits = std::max(32, bits_of(value.type));
  if (conversion.length.starts_with('h')) bits = conversion.length == "hh" ? 8 : 16;
  const auto kept = static_cast<unsigned long long>(number) & ~0ULL >> (64 - bits);
  return c_format(conversion.options + "ll" + conversion.letter, kept);
}

std::string format_string(const Conversion& conversion, const char* string) {
  if (string == nullptr) string = "(null)";
  const size_t dot = conversion.options.find('.');
  const size_t most = dot == std::string::npos ? SIZE_MAX : std::atoll(&conversion.options[dot + 1]);
  size_t length = 0;
  // A bad pointer is the kernel's crash.
  DepthScope::call_user_code(runtime_depth, [&] { length = strnlen(string, most); });
  return c_format(conversion.options + 's', std::string(string, length).c_str());
}

// A value that does not suit its conversion is printed as what it is.
std::string format_value(Conversion conversion, const PrintedValue& value) {
  const auto* const pointer = reinterpret_cast<const char*>(value.bits);
  if (value.is_pointer && conversion.letter == 's') return format_string(conversion, pointer);
  if (value.is_pointer) return c_format(conversion.options + 'p', pointer);
  if (is_one_of(conversion.letter, kRealLetters))
    return c_format(conversion.options + conversion.letter, get_real(&value.bits, value.type));
  if (is_floating(value.type)) return c_format(conversion.options + 'g', get_real(&value.bits, value.type));
  if (is_one_of(conversion.letter, kPointerLetters)) conversion.letter = 'd';
  return format_integer(conversion, value);
}

class Formatter {
 public:
  Formatter(std::string_view format, std::span<const PrintedValue> values) : rest_(format), values_(values) {}

  std::string text() {
    std::string text;
    while (!rest_.empty()) text += rest_[0] == '%' ? convert() : std::string(take(rest_.find('%')));
    return text;
  }

 private:
  // A conversion that is unknown, or that has no value, stays as it is written.
  std::string convert() {
    const std::string_view start = rest_;
    Conversion conversion{std::string(take(1))};
    conversion.options += take_any_of("-+ #0");
    conversion.options += take_number();
    if (rest_.starts_with('.')) {
      take(1);
      const std::string precision = take_number();
      if (!precision.starts_with('-')) conversion.options += '.' + precision;
    }
    conversion.length = take_any_of("hlLqjzt");
    if (!rest_.empty()) conversion.letter = take(1)[0];

    if (conversion.letter == '%') return "%";
    const bool is_known = is_one_of(conversion.letter, kIntegerLetters) ||
                          is_one_of(conversion.letter, kRealLetters) ||
                          is_one_of(conversion.letter, kPointerLetters);
    if (!is_known || values_.empty()) return {start.data(), rest_.data()};
    return format_value(conversion, take_value());
  }

  // A width or a precision.
  std::string take_number() {
    if (!rest_.starts_with('*') || values_.empty()) return std::string(take_any_of("0123456789"));
    take(1);
    const PrintedValue& value = take_value();
    return std::to_string(static_cast<int>(get_integer(&value.bits, value.type)));
  }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_any_of(std::string_view letters) { return take(rest_.find_first_not_of(letters)); }

  const PrintedValue& take_value() {
    const PrintedValue& value = values_.front();
    values_ = values_.subspan(1);
    return value;
  }

  std::string_view rest_;
  std::span<const PrintedValue> values_;
};

}  // namespace

int print_formatted(const char* format, const PrintedValue* values, int count) {
  const std::string_view whole = format;  // Outside the runtime, where a bad pointer is the kernel's crash.
  const DepthScope inside = enter_runtime();
  const std::string text = Formatter(whole, {values, values + count}).text();
  print_lines(text);
  return static_cast<int>(text.size());
}

}  // namespace tilestitch::tiles
