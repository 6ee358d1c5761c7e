// cce::printf, which the device compiler has built in, so a kernel needs no tile header for it.
//
// It is only imported into its namespace, so that a kernel's own is preferred, and so is that of pinned PTO
// headers.
#pragma once

#ifndef TILESTITCH_NO_BUILT_INS

#include <tilestitch/element.h>

namespace tilestitch::tiles {

// An argument keeps its type, which C's variable arguments would lose.
struct PrintedValue {
  uint64_t bits = 0;
  Element type = Element::UInt64;
  bool is_pointer = false;
};

// Returns the length of the formatted text.
TILESTITCH_API int print_formatted(const char* format, const PrintedValue* values, int count);

template <class T>
PrintedValue printed_value(T* pointer) {
  return {reinterpret_cast<uint64_t>(pointer), Element::UInt64, true};
}

template <class T>
PrintedValue printed_value(T value) {
  if constexpr (__is_enum(T) || __is_empty(T)) {  // block_idx and block_num are empty classes.
    return printed_value(static_cast<int64_t>(value));
  } else {
    constexpr Element kType = detail::element_of<T>();
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return {bits, kType};
  }
}

namespace printing {

template <class... Values>
int printf(const char* format, Values... values) {
  const PrintedValue printed[] = {printed_value(values)..., {}};
  return print_formatted(format, printed, sizeof...(values));
}

}  // namespace printing
}  // namespace tilestitch::tiles

namespace cce {
using namespace ts::tiles::printing;
}

#endif
