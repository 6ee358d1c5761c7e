// Threads, locks and the clock, on the model. These take the place of the C library's.
#include <pthread.h>
#include <semaphore.h>

#include <cerrno>

#include "base/cpus.h"
#include "machine.h"

using namespace manycore::machine;

namespace {

constexpr int64_t kSecond = 1'000'000'000;

double nanos_of(const timespec* time) {
  return static_cast<double>(time->tv_sec * kSecond + time->tv_nsec);
}

// The first word of a mutex or a semaphore, which the core is about to change.
int& update(void* object) {
  access(object, Access::Update);
  return *static_cast<int*>(object);
}

int wait_until(sem_t* semaphore, double deadline) {
  while (sem_trywait(semaphore) != 0) {
    if (sleep_on(semaphore, deadline)) continue;
    errno = ETIMEDOUT;
    return -1;
  }
  return 0;
}

int wait_until(pthread_cond_t* condition, pthread_mutex_t* mutex, double deadline) {
  pthread_mutex_unlock(mutex);
  const bool woken = sleep_on(condition, deadline);
  pthread_mutex_lock(mutex);
  return woken ? 0 : ETIMEDOUT;
}

}  // namespace

int tilestitch::usable_cpus() {
  return kMostCores;
}

#pragma GCC visibility push(default)  // The C++ library calls some of them.
extern "C" {

int clock_gettime(clockid_t, timespec* time) noexcept {
  spend(costs.clock);
  const auto nanos = static_cast<int64_t>(now());
  *time = {nanos / kSecond, nanos % kSecond};
  return 0;
}

int sched_yield() noexcept {
  spend(costs.yield);
  return 0;
}

// Only std::future comes here, for a futex, while the pool starts. It copes with returning early.
long syscall(long, ...) noexcept {
  return sched_yield();
}

int pthread_create(pthread_t* thread, const pthread_attr_t*, void* (*entry)(void*), void* argument) noexcept {
  *thread = reinterpret_cast<pthread_t>(start_thread(entry, argument));
  return 0;
}

int pthread_join(pthread_t thread, void**) {
  join_thread(reinterpret_cast<const void*>(thread));
  return 0;
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  int& is_held = update(mutex);
  if (is_held != 0) return EBUSY;
  is_held = 1;
  return 0;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  while (pthread_mutex_trylock(mutex) != 0) sleep_on(mutex);
  return 0;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  update(mutex) = 0;
  wake_one(mutex);
  return 0;
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait_until(condition, mutex, kNever);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t,
                           const timespec* time) {
  return wait_until(condition, mutex, nanos_of(time));
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  wake_one(condition);
  return 0;
}

int sem_init(sem_t* semaphore, int, unsigned count) noexcept {
  update(semaphore) = static_cast<int>(count);
  return 0;
}

int sem_post(sem_t* semaphore) noexcept {
  ++update(semaphore);
  wake_one(semaphore);
  return 0;
}

int sem_trywait(sem_t* semaphore) noexcept {
  int& count = update(semaphore);
  if (count == 0) return -1;
  --count;
  return 0;
}

int sem_wait(sem_t* semaphore) {
  return wait_until(semaphore, kNever);
}

int sem_clockwait(sem_t* semaphore, clockid_t, const timespec* time) {
  return wait_until(semaphore, nanos_of(time));
}
}
#pragma GCC visibility pop
