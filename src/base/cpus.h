// Header-only and C++17, since the scheduler uses it.
#pragma once

#include <sched.h>

#include <algorithm>
#include <thread>

namespace tilestitch {

// How many CPUs this process may use.
inline int usable_cpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
  // There are more than a cpu_set_t holds.
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace tilestitch
