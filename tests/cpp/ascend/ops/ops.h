#pragma once

#include <stdint.h>
#include <unistd.h>

// NOLINTBEGIN(misc-definitions-in-headers)
extern "C" {

// Two libraries both export this, and each must keep to its own.
int64_t step() {
  return STEP;
}

uint32_t count(int64_t** counter) {
  __atomic_fetch_add(*counter, step(), __ATOMIC_RELAXED);
  return 0;
}

uint32_t refuse(void*) {
  return 1;
}

uint32_t linger(void*) {
  return usleep(200'000);
}
}
// NOLINTEND(misc-definitions-in-headers)
