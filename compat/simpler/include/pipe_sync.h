// Included after <pto/pto-inst.hpp> and `using namespace pto`.
#pragma once

// Returns once the core's last store has reached global memory.
static __aicore__ inline void pipe_sync() {
#ifdef __DAV_VEC__
  constexpr auto kStores = PIPE_MTE3;
#else
  constexpr auto kStores = PIPE_FIX;
#endif
  set_flag(kStores, PIPE_S, EVENT_ID7);
  wait_flag(kStores, PIPE_S, EVENT_ID7);
}
