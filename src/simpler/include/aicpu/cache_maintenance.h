// For an orchestration that touches memory while tasks run.
#pragma once

#include <pto_orchestration_api.h>

inline void cache_invalidate_range(const void* address, size_t bytes) {
  tilestitch::simpler::current->host().poll();
  tilestitch::simpler::current->host().refresh(address, bytes);
}

inline void cache_flush_range(const void* address, size_t bytes) {
  tilestitch::simpler::current->host().refresh(address, bytes);
}
