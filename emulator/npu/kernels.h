// Runs kernel images, as toolchain/ld.lld makes them. An image in device memory jumps through a gate at a
// fixed address; behind it, the library that the image carries is loaded and called.
#pragma once

#include <cstdint>

namespace tilestitch::emulator {

// Called once, before anything runs.
void open_kernel_gate();

// Whether a core is inside a kernel. For the cores' thread.
bool kernels_under_way();

// The images that start in this range of device memory are gone.
void forget_kernels(uint64_t address, uint64_t size);

}  // namespace tilestitch::emulator
