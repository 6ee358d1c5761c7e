// The thread pool's constants. None limits what a program may do.
#pragma once

#include <cstdint>

namespace tilestitch::cpu {

// Linking a task and passing it to another core costs about this, so shorter ones are better run in written
// order by one thread.
inline constexpr int64_t kTinyTaskNanos = 150;
// A thread admits, steals or runs about this much work at a time,
inline constexpr int64_t kBatchNanos = 5'000;
// or more among many threads, so that the end of the queue changes hands no more often than this.
inline constexpr int64_t kNanosBetweenClaims = 1'000;
// If all threads are idle, one of them looks at the queue this often.
inline constexpr int64_t kNanosBetweenLooks = 500;
// An idle thread looks at another's offer this often.
inline constexpr int64_t kNanosBetweenOffers = 100;
// Tasks that have yet to be admitted may all wait for each other, so they wake only this many at a time.
inline constexpr uint64_t kMostWokenForBacklog = 16;
// The clock and the first cache misses of a batch, which say nothing about its tasks.
inline constexpr int64_t kBatchOverheadNanos = 300;
// What scheduling adds to a task when every cache line comes from another core.
inline constexpr int64_t kMostSchedulingNanos = 500;
// Tiny tasks that have run this long were misjudged, and an idle thread goes on with those behind them.
inline constexpr int64_t kOverdueNanos = 40'000;
// Each look at the queue takes a cache line from the submitter, so looks are this far apart for tiny tasks.
inline constexpr int64_t kTinyPollNanos = 10'000;
// Fewer tiny tasks than this are not worth a thread's attention.
inline constexpr uint64_t kTinyBacklog = 128;
// A sleeping thread takes some 50 microseconds to wake, so an idle one stays up a few times that long.
inline constexpr int64_t kSpinNanos = 200'000;
// How long the watcher sleeps: the most that tasks wait behind a misjudged batch, or tiny ones for company.
inline constexpr int64_t kWatchNanos = 1'000'000;

}  // namespace tilestitch::cpu
