// The modelled code is compiled with -fsanitize=thread, which calls these for each access to memory.
#include <cstddef>

#include "machine.h"

using manycore::machine::access;
using manycore::machine::Access;

namespace {

void access_range(const char* address, size_t bytes, Access kind) {
  if (bytes == 0) return;
  for (size_t offset = 0; offset < bytes - 1; offset += 64) access(address + offset, kind);
  access(address + bytes - 1, kind);
}

template <class T>
T exchange(volatile T* address, T value, Access kind) {
  access(address, kind);
  const T old = *address;
  *address = value;
  return old;
}

template <class T>
T add(volatile T* address, T amount) {
  access(address, Access::Update);
  const T old = *address;
  *address = old + amount;
  return old;
}

template <class T>
bool compare_exchange(volatile T* address, T* expected, T value) {
  access(address, Access::Update);
  const bool is_equal = *address == *expected;
  *expected = *address;
  if (is_equal) *address = value;
  return is_equal;
}

}  // namespace

#define PLAIN_HOOKS(bytes)                  \
  void __tsan_read##bytes(void* address) {  \
    access(address, Access::Load);          \
  }                                         \
  void __tsan_write##bytes(void* address) { \
    access(address, Access::Store);         \
  }

#define ATOMIC_HOOKS(bits)                                                                               \
  using Word##bits = uint##bits##_t;                                                                     \
  Word##bits __tsan_atomic##bits##_load(const volatile Word##bits* address, int) {                       \
    access(address, Access::AtomicLoad);                                                                 \
    return *address;                                                                                     \
  }                                                                                                      \
  void __tsan_atomic##bits##_store(volatile Word##bits* address, Word##bits value, int order) {          \
    exchange(address, value, order == __ATOMIC_SEQ_CST ? Access::Update : Access::AtomicStore);          \
  }                                                                                                      \
  Word##bits __tsan_atomic##bits##_exchange(volatile Word##bits* address, Word##bits value, int) {       \
    return exchange(address, value, Access::Update);                                                     \
  }                                                                                                      \
  Word##bits __tsan_atomic##bits##_fetch_add(volatile Word##bits* address, Word##bits amount, int) {     \
    return add(address, amount);                                                                         \
  }                                                                                                      \
  Word##bits __tsan_atomic##bits##_fetch_sub(volatile Word##bits* address, Word##bits amount, int) {     \
    return add<Word##bits>(address, -amount);                                                            \
  }                                                                                                      \
  bool __tsan_atomic##bits##_compare_exchange_strong(volatile Word##bits* address, Word##bits* expected, \
                                                     Word##bits value, int, int) {                       \
    return compare_exchange(address, expected, value);                                                   \
  }                                                                                                      \
  bool __tsan_atomic##bits##_compare_exchange_weak(volatile Word##bits* address, Word##bits* expected,   \
                                                   Word##bits value, int, int) {                         \
    return compare_exchange(address, expected, value);                                                   \
  }

extern "C" {

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
ATOMIC_HOOKS(8)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

uint32_t __tsan_atomic32_fetch_or(volatile uint32_t* address, uint32_t bits, int) {
  access(address, Access::Update);
  const uint32_t old = *address;
  *address = old | bits;
  return old;
}

void __tsan_read_range(const char* address, size_t bytes) {
  access_range(address, bytes, Access::Load);
}
void __tsan_write_range(const char* address, size_t bytes) {
  access_range(address, bytes, Access::Store);
}
void __tsan_vptr_update(void* address, void*) {
  access(address, Access::Store);
}
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
}
