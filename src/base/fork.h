#pragma once

#include <pthread.h>

namespace tilestitch {

// Changes in a forked child. Unlike getpid(), it takes no system call.
inline unsigned fork_generation() {
  static unsigned generation = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation;
}

}  // namespace tilestitch
