// What CANN's AICore compiler has built in, beyond what the CPU device's tile headers supply. The stand-in
// ccec includes it before every file.
#pragma once

#if __NPU_ARCH__ == 2201
#define PTO_NPU_ARCH_A2A3
#else
#define PTO_NPU_ARCH_A5
#endif

#include <tilestitch_printf.h>

#define pipe_barrier tilestitch_cpu_pipe_barrier
#include <pto/cpu/intrinsics.hpp>
#undef pipe_barrier

#undef __global__
#define __global__ TILESTITCH_API

namespace tilestitch::emulator {

TILESTITCH_API uint32_t read_task_register();
TILESTITCH_API void write_state_register(uint32_t value);
TILESTITCH_API uint32_t core_id();
TILESTITCH_API int64_t subblock_id();
TILESTITCH_API const void* launch_arguments();
TILESTITCH_API void set_sync_base(uint64_t address);
TILESTITCH_API void check_barrier(bool is_vector_pipe);
TILESTITCH_API void reset_mask_mode();
TILESTITCH_API void reset_atomic_mode();
TILESTITCH_API void set_control(uint64_t bits);
TILESTITCH_API void set_atomic_type(int type);
TILESTITCH_API void store_atomically(void* address, const void* bits, int size);
TILESTITCH_API void name_task(const char* kernel, uint64_t task, int block, bool is_mixed);

}  // namespace tilestitch::emulator

#define set_cond tilestitch::emulator::write_state_register
#define get_coreid tilestitch::emulator::core_id
#define get_subblockid tilestitch::emulator::subblock_id
#define set_mask_norm() (set_mask_norm(), tilestitch::emulator::reset_mask_mode())
#define set_atomic_none tilestitch::emulator::reset_atomic_mode
#define set_ctrl tilestitch::emulator::set_control

static inline void tilestitch_set_sync_base(uint64_t address) {
  set_ffts_base_addr(address);
  tilestitch::emulator::set_sync_base(address);
}
#define set_ffts_base_addr tilestitch_set_sync_base

static inline void pipe_barrier(pipe_t pipe, const char* file = __builtin_FILE(),
                                int line = __builtin_LINE()) {
  tilestitch::emulator::check_barrier(pipe == PIPE_V);
  tilestitch_cpu_pipe_barrier(pipe, {file, line, tilestitch::kKernelChip});
}

// The tile instructions here depend on none of these registers.
#if __NPU_ARCH__ == 2201
static inline void set_l1_3d_size(uint64_t /*size*/) {}
#else
static inline void set_loop_size_outtoub(uint64_t /*counts*/) {}
static inline void set_loop_size_ubtoout(uint64_t /*counts*/) {}
#endif

// Nothing says that ccec reads the register anew at each call, so here a loop may read it once.
[[gnu::const, gnu::noinline]] inline uint64_t get_data_main_base() {
  return tilestitch::emulator::read_task_register();
}

// In place of a move from that register in assembly, which a host compiler cannot assemble.
#define TILESTITCH_READ_TASK_REGISTER tilestitch::emulator::read_task_register

// The executor tells the emulator whose prints the core's next ones are.
#define TILESTITCH_NAME_TASK tilestitch::emulator::name_task

static inline uint64_t get_para_base() {
  return reinterpret_cast<uint64_t>(tilestitch::emulator::launch_arguments());
}

enum atomic_type_t { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum atomic_op_t { ATOMIC_SUM };

static inline void set_st_atomic_cfg(atomic_type_t type, atomic_op_t) {
  tilestitch::emulator::set_atomic_type(type);
}

template <class T>
void st_atomic(T bits, T* address) {
  static_assert(
      std::is_same_v<T, int8_t> || std::is_same_v<T, int16_t> || std::is_same_v<T, int32_t>,
      "st_atomic takes a value's bits as int8_t, int16_t or int32_t; set_st_atomic_cfg names its type");
  tilestitch::emulator::store_atomically(address, &bits, sizeof bits);
}

#if __NPU_ARCH__ != 2201
// Another process may be adding too, through a window.
template <class T>
T atomicAdd(T* address, T value) {
  static_assert(std::is_same_v<T, float> || (std::is_integral_v<T> && sizeof(T) >= 4),
                "atomicAdd takes float, or an integer of 32 or 64 bits");
  if constexpr (std::is_integral_v<T>) {
    return __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);
  } else {
    T before = 0;
    T sum = value;
    __atomic_load(address, &before, __ATOMIC_RELAXED);
    do {
      sum = before + value;
    } while (!__atomic_compare_exchange(address, &before, &sum, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    return before;
  }
}
#endif
