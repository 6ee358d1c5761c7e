// Stays on every AICore for a whole run, and calls the kernels that the AICPU assigns. See board.h.
// It is compiled twice, for cube and for vector cores; CANN pairs the two entry points by their names.
#include "tilestitch_target.h"

#ifdef __DAV_VEC__
#define TILESTITCH_EXECUTOR tilestitch_executor_0_mix_aiv
#else
#define TILESTITCH_EXECUTOR tilestitch_executor_0_mix_aic
#endif

using namespace tilestitch::ascend;
namespace target = tilestitch::target;

// The built-in get_data_main_base() may count as a constant of the launch, and be lifted out of a loop.
static TILESTITCH_INLINE uint32_t task_register() {
#ifdef TILESTITCH_READ_TASK_REGISTER
  return TILESTITCH_READ_TASK_REGISTER();
#else
  uint32_t value;
  __asm__ __volatile__("MOV %0, DATA_MAIN_BASE\n" : "=l"(value));
  return value;
#endif
}

// Gives false if the host gave up on the run first, which it does when the AICPU could not be launched.
static TILESTITCH_INLINE bool greet(__gm__ Board* board, uint64_t run, uint32_t welcome) {
#ifdef __DAV_VEC__
  __gm__ Greeting* greeting = &board->greetings[3 * get_block_idx() + 1 + target::hardware_lane()];
#else
  __gm__ Greeting* greeting = &board->greetings[3 * get_block_idx()];
#endif
  greeting->core_id = target::core_id();
  target::refresh(greeting);
  greeting->run = run;
  target::refresh(greeting);
  while (task_register() != welcome) {
    target::refresh(&board->abandoned_run);
    if (board->abandoned_run == run) return false;
  }
  return true;
}

// Tile instructions take these modes for granted, and they survive from one kernel or launch to the next.
static TILESTITCH_INLINE void reset_modes(uint64_t control) {
  set_ctrl(control);
  set_atomic_none();
  set_mask_norm();
#ifdef __DAV_VEC__
  set_vector_mask(~uint64_t{0}, ~uint64_t{0});
#if __NPU_ARCH__ != 2201
  constexpr uint64_t kOneByOne = uint64_t{1} << 21 | 1;
  set_loop_size_outtoub(kOneByOne);
  set_loop_size_ubtoout(kOneByOne);
#endif
#else
  set_padding(uint64_t{0});
#if __NPU_ARCH__ == 2201
  set_l1_3d_size(uint64_t{0});
#endif
#endif
}

// The scalar unit's cache is coherent with nothing. Emptying it around each kernel shows the kernel its
// assignment and its inputs, and shows the kernel's plain stores to the tasks after it.
static TILESTITCH_INLINE void execute(__gm__ Assignment* assignment) {
  dcci(assignment, ENTIRE_DATA_CACHE);
  dsb(DSB_DDR);
  __asm__ __volatile__("" ::: "memory");
#ifdef TILESTITCH_NAME_TASK
  TILESTITCH_NAME_TASK(reinterpret_cast<const char*>(assignment->kernel_name), assignment->task_number,
                       assignment->block_index, assignment->is_mixed);
#endif
  reinterpret_cast<void (*)(__gm__ const uint64_t*)>(assignment->entry)(assignment->words);
  pipe_barrier(PIPE_ALL);
  dcci(assignment, ENTIRE_DATA_CACHE, CACHELINE_OUT);
  dsb(DSB_DDR);
}

extern "C" __global__ __aicore__ void TILESTITCH_EXECUTOR(__gm__ Board* board, uint64_t run,
                                                          uint64_t sync_base) {
  if (sync_base != 0) set_ffts_base_addr(sync_base);
  uint32_t last = kWelcome | (run & kRunMask);
  if (!greet(board, run, last)) return;
  set_cond(last);
  const uint64_t control = get_ctrl();
  while (true) {
    const uint32_t ticket = task_register();
    if (ticket == last) continue;
    set_cond(ticket);
    if (ticket == kStop) return;
    reset_modes(control);
    execute(&board->assignments[target::core_id()]);
    set_cond(ticket | kFinished);
    last = ticket;
  }
}
