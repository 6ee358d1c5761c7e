// The scheduler's constants. None limits what a program may do.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tilestitch::schedule {

// Tasks are stored, and their memory is reused, a chunk at a time.
inline constexpr size_t kChunkTasks = 256;
// With this many chunks unfinished the submitter works instead of running further ahead. They take about
// 4 MB, which stays in the last-level cache.
inline constexpr size_t kMaxLiveChunks = 64;
// A chunk counts as one more for each so many words of arguments and edges, so tasks with thousands of edges
// do not pile up. Its weight is capped, so that one slow task never holds the submitter up.
inline constexpr size_t kWordsOfChunkWeight = 256 * kChunkTasks;
inline constexpr size_t kMaxChunkWeight = kMaxLiveChunks / 8;
// The stitcher forgets only readers that are this old, so that shorter runs count the same edges every time.
inline constexpr uint64_t kRememberedNodes = 1 << 16;

// Scratch that has been dropped but is still in use, for each core. Past the first figure the submitter runs
// ready tasks before it allocates more, which keeps scratch in cache. Past the second it also waits.
inline constexpr size_t kScratchBeforeHelping = size_t{1} << 20;
inline constexpr size_t kScratchBeforeWaiting = size_t{32} << 20;
// Free scratch above this goes back to the device.
inline constexpr size_t kMaxIdleScratch = size_t{256} << 20;

// What the recorded graphs of one program may take. A larger graph is submitted afresh each time.
inline constexpr size_t kMaxRecordedBytes = size_t{512} << 20;
inline constexpr size_t kMaxRecordings = 4096;

// Linking a task and passing it to another core costs about this, so shorter ones are better run in written
// order by one thread.
inline constexpr int64_t kTinyTaskNanos = 150;
// A thread takes about this much work for one turn at the lock.
inline constexpr int64_t kBatchNanos = 5'000;
// The clock and the first cache misses of a batch, which say nothing about its tasks.
inline constexpr int64_t kBatchOverheadNanos = 300;
// With work in hand, a thread links no more than this in search of more. A chain has no more to find, and
// if its tasks turn out to be tiny, each that was linked costs several times as much.
inline constexpr uint64_t kMostLinkedAhead = 128;
// A batch that has run this long was misjudged, and an idle thread takes back what it has not started.
inline constexpr int64_t kOverdueNanos = 40'000;
// What is assumed of a program's tasks before any has run.
inline constexpr int64_t kFirstPaceNanos = 10'000;
// Each look at the log takes a cache line from the submitter, so looks are this far apart for tiny tasks.
inline constexpr int64_t kTinyPollNanos = 10'000;
// Fewer tiny tasks than this are not worth a thread's attention.
inline constexpr uint64_t kTinyBacklog = 128;
// A sleeping thread takes some 50 microseconds to wake, so an idle one stays up a few times that long.
inline constexpr int64_t kSpinNanos = 200'000;
// A sleeping thread looks up after these times, doubling, for as long as a run is under way.
inline constexpr int64_t kFirstNapNanos = 1'000'000;
inline constexpr int64_t kLongestNapNanos = 32'000'000;

}  // namespace tilestitch::schedule
