#include "tiles/cores/backoff.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace tilestitch::tiles {
namespace {

constexpr int kYields = 32;
constexpr long kNanosInStep = 20'000;
constexpr int kMostSteps = 50;

}  // namespace

void Backoff::pause(const std::atomic<uint32_t>* word, uint32_t unchanged) {
  if (++pauses_ <= kYields) {
    sched_yield();
    return;
  }
  pauses_ = std::min(pauses_, kYields + kMostSteps);
  const timespec time = {0, (pauses_ - kYields) * kNanosInStep};
  const uint32_t never_woken = unchanged;
  syscall(SYS_futex, word != nullptr ? static_cast<const void*>(word) : &never_woken, FUTEX_WAIT_PRIVATE,
          unchanged, &time);
}

void Backoff::wake(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace tilestitch::tiles
