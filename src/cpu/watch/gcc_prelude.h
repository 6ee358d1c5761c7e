// GCC may expand these in place after it has instrumented a kernel, and its library copies and fills with
// them.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __wrap_memmove(void* to, const void* from, __SIZE_TYPE__ bytes) noexcept;
extern "C" void* __wrap_memset(void* to, int value, __SIZE_TYPE__ bytes) noexcept;

#define __builtin_memmove __wrap_memmove
#define __builtin_memset __wrap_memset
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
