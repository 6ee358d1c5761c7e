// What lets any thread fork at any moment.
#pragma once

#include <pthread.h>

#include <mutex>

namespace tilestitch {

// How many forks lie between this process and the one that loaded the library. Unlike getpid(), reading it
// takes no system call.
unsigned fork_generation();

// From now on fork() waits for the mutex, so a child finds it free and what it guards whole.
template <std::mutex& kMutex>
int hold_during_fork() {
  return pthread_atfork([] { kMutex.lock(); }, [] { kMutex.unlock(); }, [] { kMutex.unlock(); });
}

// Such a mutex, for what the threads of a process share. Its holder must not call the user's code, or wait
// for another thread.
std::mutex& fork_mutex();

}  // namespace tilestitch
