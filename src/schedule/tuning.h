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

// The most tasks that move to or from a ready queue in one turn at its lock.
inline constexpr size_t kMostMovedTogether = 64;
// So many consecutive nodes that wait for the same one do so together, unless they have many other edges.
inline constexpr size_t kFewestSiblings = 8;
inline constexpr size_t kMostSiblingEdges = 16;
// Threads that collide on a wait list spread out, until even 64 of them would each find its cache line free.
inline constexpr int64_t kShortestBackoffNanos = 500;
inline constexpr int64_t kLongestBackoffNanos = 16'000;
// What is assumed of a program's tasks before any has run.
inline constexpr int64_t kFirstTaskNanos = 10'000;

// A thread that waits for another rank keeps its CPU for this long, and then offers it between polls.
inline constexpr int64_t kPeerPauseNanos = 5'000;
// Ranks in step wait for each other about as long as their tasks differ, so a thread polls for this long.
inline constexpr int64_t kPeerSpinNanos = 1'000'000;
// Then it naps for its wait so far divided by kWaitsInNap, up to kLongestNapNanos.
inline constexpr int64_t kWaitsInNap = 16;
inline constexpr int64_t kLongestNapNanos = 1'000'000;

}  // namespace tilestitch::schedule
