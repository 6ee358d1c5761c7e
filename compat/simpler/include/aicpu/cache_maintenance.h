// For an orchestration that touches memory while tasks run.
#pragma once

#include <pto_orchestration_api.h>

inline void cache_invalidate_range(const void* address, size_t bytes) {
  SPIN_WAIT_HINT();
  tilestitch::simpler::runtime().refresh(address, bytes);
}

inline void cache_flush_range(const void* address, size_t bytes) {
  tilestitch::simpler::runtime().refresh(address, bytes);
}
