// Linked into each kernel of a checked device. Such a kernel is compiled as for ThreadSanitizer, so it calls
// these functions before its loads and stores, and for its atomic operations. They stay hidden in the kernel,
// so they never meet those of the real sanitizer.
#include "tiles/check/watch.h"

using tilestitch::tiles::PlainUse;

namespace {

[[gnu::always_inline]] inline void note(const volatile void* address, size_t bytes, PlainUse use,
                                        const void* code) {
  const uintptr_t above =
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (above >= tilestitch::tiles::kStackAboveKernel) tilestitch::tiles::watch(address, bytes, use, code);
}

}  // namespace

// Within the call, which has the line of the access.
#define CALLER (static_cast<const char*>(__builtin_return_address(0)) - 1)

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming)

#define ACCESS(name, bytes, use)                   \
  void __tsan_##name##bytes(const void* address) { \
    note(address, bytes, PlainUse::use, CALLER);   \
  }

#define ACCESSES(bytes)                                \
  ACCESS(read, bytes, Load)                            \
  ACCESS(write, bytes, Store)                          \
  ACCESS(unaligned_read, bytes, Load)                  \
  ACCESS(unaligned_write, bytes, Store)                \
  ACCESS(volatile_read, bytes, VolatileLoad)           \
  ACCESS(volatile_write, bytes, VolatileStore)         \
  ACCESS(unaligned_volatile_read, bytes, VolatileLoad) \
  ACCESS(unaligned_volatile_write, bytes, VolatileStore)

// Each takes its order too, but the strongest does for all.
#define UPDATE(bits, name, built_in)                                                                 \
  uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t* word, uint##bits##_t value) { \
    note(word, bits / 8, PlainUse::AtomicUpdate, CALLER);                                            \
    return built_in(word, value, __ATOMIC_SEQ_CST);                                                  \
  }

#define COMPARE(bits, name)                                                                               \
  int __tsan_atomic##bits##_##name(volatile uint##bits##_t* word, uint##bits##_t* expected,               \
                                   uint##bits##_t value) {                                                \
    note(word, bits / 8, PlainUse::AtomicUpdate, CALLER);                                                 \
    return __atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
  }

#define ATOMICS(bits)                                                                                        \
  uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t* word) {                           \
    note(word, bits / 8, PlainUse::AtomicLoad, CALLER);                                                      \
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);                                                          \
  }                                                                                                          \
  void __tsan_atomic##bits##_store(volatile uint##bits##_t* word, uint##bits##_t value) {                    \
    note(word, bits / 8, PlainUse::VolatileStore, CALLER);                                                   \
    __atomic_store_n(word, value, __ATOMIC_SEQ_CST);                                                         \
  }                                                                                                          \
  uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(volatile uint##bits##_t* word,                   \
                                                            uint##bits##_t expected, uint##bits##_t value) { \
    note(word, bits / 8, PlainUse::AtomicUpdate, CALLER);                                                    \
    return __sync_val_compare_and_swap(word, expected, value);                                               \
  }                                                                                                          \
  COMPARE(bits, compare_exchange_strong)                                                                     \
  COMPARE(bits, compare_exchange_weak)                                                                       \
  UPDATE(bits, exchange, __atomic_exchange_n)                                                                \
  UPDATE(bits, fetch_add, __atomic_fetch_add)                                                                \
  UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                                                \
  UPDATE(bits, fetch_and, __atomic_fetch_and)                                                                \
  UPDATE(bits, fetch_or, __atomic_fetch_or)                                                                  \
  UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                                                \
  UPDATE(bits, fetch_nand, __atomic_fetch_nand)

// The load and the store get different addresses within the call, since each has a pattern of its own.
#define COPY(name)                                       \
  void* name(void* to, const void* from, size_t bytes) { \
    note(from, bytes, PlainUse::Load, CALLER - 1);       \
    note(to, bytes, PlainUse::Store, CALLER);            \
    return __real_memmove(to, from, bytes);              \
  }

#define FILL(name)                                \
  void* name(void* to, int value, size_t bytes) { \
    note(to, bytes, PlainUse::Store, CALLER);     \
    return __real_memset(to, value, bytes);       \
  }

extern "C" {

void* __real_memmove(void* to, const void* from, size_t bytes);
void* __real_memset(void* to, int value, size_t bytes);

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)
ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)
COPY(__wrap_memcpy)
COPY(__wrap_memmove)
COPY(__tsan_memcpy)
COPY(__tsan_memmove)
FILL(__wrap_memset)
FILL(__tsan_memset)

void __tsan_read_range(const void* address, size_t bytes) {
  note(address, bytes, PlainUse::Load, CALLER);
}

void __tsan_write_range(const void* address, size_t bytes) {
  note(address, bytes, PlainUse::Store, CALLER);
}

void __tsan_atomic_thread_fence() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

// These tell the checker nothing.
void __tsan_atomic_signal_fence() {}
void __tsan_init() {}
void __tsan_func_entry() {}
void __tsan_func_exit() {}
void __tsan_vptr_read() {}
void __tsan_vptr_update() {}
}

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, readability-identifier-naming)
