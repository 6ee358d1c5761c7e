#include "base/fork.h"

namespace tilestitch {
namespace {

constinit std::mutex mutex;
unsigned generation = 0;

[[gnu::constructor]] void watch_for_forks() {
  hold_during_fork<mutex>();
  pthread_atfork(nullptr, nullptr, [] { ++generation; });
}

}  // namespace

unsigned fork_generation() {
  return generation;
}

std::mutex& fork_mutex() {
  return mutex;
}

}  // namespace tilestitch
