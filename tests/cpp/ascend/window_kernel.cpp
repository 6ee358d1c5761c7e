// The least that runs a kernel on the emulator's cores, so that a test need not compile the runtime. This one
// library is both the registered binary and the kernel's image.
#include <atomic>

#include <tilestitch/detail/abi.h>

#include "tiles/cores/resident.h"

namespace tilestitch::emulator {

TILESTITCH_API void reset_mask_mode();
TILESTITCH_API void reset_atomic_mode();
TILESTITCH_API void set_control(uint64_t bits);

namespace {

std::atomic_ref<uint64_t> word_at(uint64_t address) {
  return std::atomic_ref(*reinterpret_cast<uint64_t*>(address));
}

bool is_raised(const void* word) {
  return word_at(reinterpret_cast<uint64_t>(word)) != 0;
}

}  // namespace

// Waits for one word to be raised, and copies it to another.
extern "C" TILESTITCH_API void relay(const uint64_t* addresses) {
  tiles::wait_until(is_raised, reinterpret_cast<const void*>(addresses[0]));
  word_at(addresses[1]) = word_at(addresses[0]).load();
}

extern "C" TILESTITCH_API void start_0_mix_aic(uint64_t from, uint64_t to, uint64_t image) {
  constexpr uintptr_t kGate = 0x20000000;  // As in emulator/npu/kernels.cpp.
  reset_mask_mode();
  reset_atomic_mode();
  set_control(0);
  const uint64_t addresses[] = {from, to};
  const auto enter = *reinterpret_cast<void (**)(const uint64_t*, uint64_t)>(kGate);
  enter(addresses, image);
}

extern "C" TILESTITCH_API void start_0_mix_aiv() {}

}  // namespace tilestitch::emulator
