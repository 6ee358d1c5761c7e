// What the device compiler has built in: flags, barriers, the data cache and a core's position.
#pragma once

#include <pto/cpu/rules.hpp>

inline void set_flag(pipe_t from, pipe_t to, int id, TILESTITCH_HERE) {
  ts::tiles::raise_flag(site, from, to, id);
}

inline void wait_flag(pipe_t from, pipe_t to, int id, TILESTITCH_HERE) {
  ts::tiles::await_flag(site, from, to, id);
}

inline void pipe_barrier(pipe_t pipe, TILESTITCH_HERE) {
  ts::tiles::barrier(site, pipe);
}

// Generated kernels declare their own cache_line_t constants, mem_dsb_t and dsb(int). They may, because here
// the constants are only imported and dsb is a template.
namespace tilestitch::tiles::cache {
inline constexpr int SINGLE_CACHE_LINE = 0;
inline constexpr int ENTIRE_DATA_CACHE = 1;
inline constexpr int CACHELINE_OUT = 2;
}  // namespace tilestitch::tiles::cache

namespace cache_line_t {
using namespace ts::tiles::cache;
}
namespace dcci_dst_t {
using namespace ts::tiles::cache;
}
using namespace ts::tiles::cache;

using mem_dsb_t = int;
inline constexpr mem_dsb_t DSB_ALL = 0, DSB_DDR = 1, DSB_UB = 2;

inline void dcci(const volatile void* address, int scope, int /*target*/ = 0, TILESTITCH_HERE) {
  ts::tiles::blocking::flush_cache(site, address, scope == ENTIRE_DATA_CACHE);
}

template <class Scope>
void dsb(Scope scope) {
  ts::tiles::fence(static_cast<int>(scope) != DSB_UB);
}

// The mask of the raw vector intrinsics. A tile instruction sets its own lanes.
inline void set_mask_norm() {
  ts::tiles::set_mask_mode(false);
}

inline void set_vector_mask(uint64_t high, uint64_t low) {
  ts::tiles::set_mask(high, low);
}

inline int64_t get_block_idx() {
  return ts::tiles::block_index();
}

inline int64_t get_block_num() {
  return ts::tiles::block_count();
}

inline int64_t get_subblockid() {
  return ts::tiles::vector_lane();
}

inline int64_t get_subblockdim() {
  return ts::tiles::lane_count();
}

inline int64_t get_coreid() {
  return ts::tiles::core_number();
}

inline uint64_t get_sys_cnt() {
  return ts::tiles::clock_ticks(ts::kKernelChip);
}

inline void set_ffts_base_addr(uint64_t address) {
  ts::tiles::set_flag_address(address);
}

inline void ffts_cross_core_sync(pipe_t pipe, uint64_t message, TILESTITCH_HERE) {
  ts::tiles::signal_cores({"ffts_cross_core_sync", site}, pipe, message);
}

inline void wait_flag_dev(int id, TILESTITCH_HERE) {
  ts::tiles::blocking::await_cores({"wait_flag_dev", site}, id, PIPE_S);
}

inline void wait_flag_dev(pipe_t pipe, int id, TILESTITCH_HERE) {
  ts::tiles::blocking::await_cores({"wait_flag_dev", site}, id, pipe);
}

inline void set_intra_block(pipe_t pipe, int id, TILESTITCH_HERE) {
  ts::tiles::signal_in_cluster({"set_intra_block", site}, pipe, id);
}

inline void wait_intra_block(pipe_t pipe, int id, TILESTITCH_HERE) {
  ts::tiles::blocking::await_in_cluster({"wait_intra_block", site}, pipe, id);
}

// Only the state in which a kernel starts is supported, so there is none to keep. These are imported
// templates, so that a kernel may have its own.
namespace tilestitch::tiles::control {

template <class = void>
uint64_t get_ctrl() {
  return 0;
}

template <class = void>
void set_ctrl(uint64_t bits, TILESTITCH_HERE) {
  if (bits != 0) stop({"set_ctrl", site}, "sets a mode, which is not supported on the CPU device");
}

template <class = void>
void set_padding(uint64_t value, TILESTITCH_HERE) {
  if (value != 0) stop({"set_padding", site}, "is supported only with 0. Use SET_IMG2COL_PADDING");
}

template <class = void>
void set_atomic_none() {}

}  // namespace tilestitch::tiles::control

using namespace ts::tiles::control;
