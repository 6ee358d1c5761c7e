// GCC may expand a copy or a fill in place after it has instrumented a kernel, so those are made calls. Only
// the copy of one number is turned into a load and a store in time.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

void* __wrap_memmove(void* to, const void* from, __SIZE_TYPE__ bytes) noexcept;
void* __wrap_memset(void* to, int value, __SIZE_TYPE__ bytes) noexcept;

[[gnu::always_inline, gnu::gnu_inline]] extern inline void* memcpy(void* to, const void* from,
                                                                   __SIZE_TYPE__ bytes) noexcept {
  const bool is_number = __builtin_constant_p(bytes) && (bytes == 2 || bytes == 4 || bytes == 8);
  return is_number ? __builtin_memcpy(to, from, bytes) : __wrap_memmove(to, from, bytes);
}
}

#define __builtin_memmove __wrap_memmove
#define __builtin_memset __wrap_memset
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
