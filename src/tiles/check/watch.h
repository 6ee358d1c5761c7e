// Where a kernel that was compiled for checking reports its own loads and stores.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tilestitch/detail/abi.h>

namespace tilestitch::tiles {

enum class PlainUse : uint8_t { Load, VolatileLoad, AtomicLoad, Store, VolatileStore, AtomicUpdate };

inline bool only_loads(PlainUse use) {
  return use <= PlainUse::AtomicLoad;
}

// Most accesses are to the kernel's own stack, of which there is at least this much above any of its frames.
inline constexpr uintptr_t kStackAboveKernel = 32 << 10;

// Call it before the access. `code` lies in the kernel's instruction that asks.
TILESTITCH_API void watch(const volatile void* address, size_t bytes, PlainUse use,
                          const void* code) noexcept;

}  // namespace tilestitch::tiles
