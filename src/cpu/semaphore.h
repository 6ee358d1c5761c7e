// A POSIX semaphore: it sleeps at once, where the standard library's first spins and yields.
#pragma once

#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

#include <cerrno>

#include "schedule/clock.h"

namespace tilestitch::cpu {

class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, /*pshared=*/0, 0); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() { sem_destroy(&semaphore_); }

  void post() { sem_post(&semaphore_); }
  void wait() { TEMP_FAILURE_RETRY(sem_wait(&semaphore_)); }

  bool take_or_yield() {
    if (sem_trywait(&semaphore_) == 0) return true;
    sched_yield();
    return false;
  }

  bool wait_for(int64_t nanos) {
    const timespec deadline = schedule::to_timespec(schedule::now_nanos() + nanos);
    return TEMP_FAILURE_RETRY(sem_clockwait(&semaphore_, CLOCK_MONOTONIC, &deadline)) == 0;
  }

 private:
  sem_t semaphore_;
};

}  // namespace tilestitch::cpu
