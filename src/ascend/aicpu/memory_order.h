// Cache maintenance and barriers between the AICPU and the rest of the chip.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tilestitch::ascend {

// Writes back and drops the cached lines of a range: before reading what the host copied, and after writing
// what it will copy.
inline void refresh([[maybe_unused]] const void* address, [[maybe_unused]] size_t size) {
#ifdef __aarch64__
  constexpr uintptr_t kLineBytes = 64;
  const auto begin = reinterpret_cast<uintptr_t>(address);
  for (uintptr_t line = begin & ~(kLineBytes - 1); line < begin + size; line += kLineBytes) {
    asm volatile("dc civac, %0" ::"r"(line) : "memory");
  }
  asm volatile("dsb sy\n isb" ::: "memory");
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

// Between writing memory and the register write that tells an AICore about it.
inline void finish_stores() {
#ifdef __aarch64__
  asm volatile("dsb st" ::: "memory");
#else
  std::atomic_thread_fence(std::memory_order_release);
#endif
}

// Between reading an AICore's register and reading the memory that it announced.
inline void finish_loads() {
#ifdef __aarch64__
  asm volatile("dsb ld" ::: "memory");
#else
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
}

}  // namespace tilestitch::ascend
