#include "base/fork_mutex.h"

#include <pthread.h>

namespace tilestitch {
namespace {

constinit std::mutex mutex;

[[gnu::constructor]] void hold_during_fork() {
  pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
}

}  // namespace

std::mutex& fork_mutex() {
  return mutex;
}

}  // namespace tilestitch
