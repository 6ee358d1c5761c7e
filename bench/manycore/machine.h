// A model of a host with up to 64 cores. Each thread is a fibre with a core and a clock of its own, and the
// one whose clock is earliest runs.
//
// A cache line is in one core's cache for writing, or in any number for reading. It goes to one writer at a
// time, so a line that many cores write is a queue. A load that misses stalls its core, and overlaps no
// other: only what the code asks for is prefetched. Stores wait in a buffer, which an atomic update or a
// sequentially consistent store drains. Caches are endless, and all cores are equally far apart.
#pragma once

#include <cstdint>
#include <limits>

#include "costs.h"

namespace manycore::machine {

inline constexpr int kMostCores = 64;
inline constexpr double kNever = std::numeric_limits<double>::infinity();

enum class Access : uint8_t { Load, Store, AtomicLoad, AtomicStore, Update };

extern Costs costs;

// All these are for the core that is running.
double now();
void spend(double nanos);
// Call it just before the access is made.
void access(const volatile void* address, Access kind);
void prefetch(const void* address);
// For code whose time was measured as a whole. Only its waits for other cores' atomics are added to that.
void set_prepaid(bool is_prepaid);

// Returns an address that is woken when the thread ends.
const void* start_thread(void* (*entry)(void*), void* argument);
void join_thread(const void* thread);
// False if the deadline came first.
bool sleep_on(const void* address, double deadline = kNever);
void wake_one(const void* address);

// The longest that any one line has spent moving between cores since the last call.
double take_busiest_line();

}  // namespace manycore::machine
