// Waiting without giving up the core.
#pragma once

#include "schedule/clock.h"

namespace tilestitch::schedule {

// One turn of a busy wait.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Reading the clock takes more from a sibling hardware thread than pausing does, so long waits do it seldom.
inline void pause_for(int64_t nanos) {
  const int pauses = nanos > 5'000 ? 32 : 1;
  for (const int64_t end = now_nanos() + nanos; now_nanos() < end;) {
    for (int pause = 0; pause < pauses; ++pause) relax();
  }
}

}  // namespace tilestitch::schedule
