// What CANN's AICore compiler has built in, beyond what the CPU device's tile headers supply. The stand-in
// ccec includes it before every file.
#pragma once

#if __NPU_ARCH__ == 2201
#define PTO_NPU_ARCH_A2A3
#else
#define PTO_NPU_ARCH_A5
#endif

#include <pto/cpu/intrinsics.hpp>

#undef __global__
#define __global__ TILESTITCH_API

namespace tilestitch::emulator {

TILESTITCH_API uint32_t read_task_register();
TILESTITCH_API void write_state_register(uint32_t value);
TILESTITCH_API uint32_t core_id();
TILESTITCH_API const void* launch_arguments();
TILESTITCH_API void set_sync_base(uint64_t address);

}  // namespace tilestitch::emulator

#define get_data_main_base tilestitch::emulator::read_task_register
#define set_cond tilestitch::emulator::write_state_register
#define get_coreid tilestitch::emulator::core_id
#define set_ffts_base_addr tilestitch::emulator::set_sync_base

static inline uint64_t get_para_base() {
  return reinterpret_cast<uint64_t>(tilestitch::emulator::launch_arguments());
}

enum atomic_type_t { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum atomic_op_t { ATOMIC_SUM };

static inline void set_st_atomic_cfg(atomic_type_t, atomic_op_t) {}

// All cores share a thread, so a plain sum is atomic.
template <class T>
void st_atomic(T value, T* address) {
  if constexpr (std::is_integral_v<T>) {
    __builtin_add_overflow(*address, value, address);
  } else {
    *address = *address + value;
  }
}
