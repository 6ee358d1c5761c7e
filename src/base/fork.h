#pragma once

#include <pthread.h>

namespace tilestitch {

// How many forks lie between this process and the one that loaded the library. Unlike getpid(), reading it
// takes no system call.
inline unsigned fork_count = 0;
inline const int kForksAreCounted = pthread_atfork(nullptr, nullptr, [] { ++fork_count; });

inline unsigned fork_generation() {
  return fork_count;
}

}  // namespace tilestitch
