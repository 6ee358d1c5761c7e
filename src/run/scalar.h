// Fits a number to a parameter's type.
#pragma once

#include <optional>
#include <string>

#include <tilestitch/number.h>

namespace tilestitch::run {

// The argument word. Nothing if the type is an integer that cannot hold the value exactly, or a floating type
// that it overflows.
std::optional<uint64_t> to_word(detail::Number number, Element element);

// The common case, a count or an index, needs no conversion.
inline bool is_own_word(detail::Number number, Element element) {
  const bool is_wide_integer = element == Element::Int32 || element == Element::Int64 ||
                               element == Element::UInt32 || element == Element::UInt64;
  return is_wide_integer && number.kind != detail::Number::Kind::Real && number.bits <= INT32_MAX;
}

// "300 is out of range for int8"
std::string describe_misfit(detail::Number number, Element element);

// The value of one element in memory.
detail::Number read_number(const void* address, Element element);

}  // namespace tilestitch::run
