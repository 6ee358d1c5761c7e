#include <stdint.h>

extern "C" uint32_t count(int64_t** counter) {
  __atomic_fetch_add(*counter, 1, __ATOMIC_RELAXED);
  return 0;
}
