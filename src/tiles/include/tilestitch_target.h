// The CPU's side of <tilestitch/kernel.h>. Private.
#pragma once

#include <tilestitch/element.h>
#include <tilestitch_printf.h>

#ifndef __gm__
#define __gm__
#endif
#ifndef __aicore__
#define __aicore__
#endif

#define TILESTITCH_INLINE inline
#define TILESTITCH_ENTRY TILESTITCH_API
#define TILESTITCH_CALLER_FILE __builtin_FILE()
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILESTITCH_GLOBAL_VARIABLE(Type, pointer) \
  Type pointer##_storage;                         \
  Type* const pointer = &pointer##_storage
// NOLINTEND(bugprone-macro-parentheses)

namespace tilestitch::tiles {

TILESTITCH_API int block_index() noexcept;
TILESTITCH_API int block_count() noexcept;
TILESTITCH_API int vector_lane() noexcept;

}  // namespace tilestitch::tiles

namespace tilestitch::target {

using tiles::block_count;
using tiles::block_index;
using tiles::vector_lane;

// Takes the same lock as an atomic TSTORE to that address.
TILESTITCH_API void add_element(void* address, const void* value, Element type, const char* file, int line);

template <class T>
void atomic_add(T* address, T value, const char* file, int line) {
  add_element(address, &value, detail::element_of<T>(), file, line);
}

}  // namespace tilestitch::target
