// Consecutive nodes, from a multiple of kChunkTasks on: the unit in which tasks are stored and reused.
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "schedule/wait_list.h"

namespace tilestitch::schedule {

// Only a node that has to wait, or has several blocks, uses this.
struct Progress {
  Node next_waiter;
  uint32_t checked;  // The first so many of its predecessors have ended, if it has been woken.
  // While it waits: for how many consecutive nodes it stands. Once it is ready: its blocks that have not
  // ended.
  std::atomic<int32_t> count;
};

struct Chunk {
  // The submitter writes these.
  alignas(64) std::array<Task, kChunkTasks> tasks;
  std::vector<std::vector<uint64_t>> word_blocks;
  size_t weight = 1;  // Its share of kMaxLiveChunks. Set before its last task is published.
  uint64_t index = 0;
  bool is_live = false;
  Chunk* next = nullptr;  // Among the free chunks.
  // No task so far has blocks or extras. A stretch then fetches each task only as it runs, not all
  // beforehand.
  alignas(64) std::atomic<bool> is_plain{true};
  // The program cannot go on until the node has ended.
  alignas(64) std::array<std::atomic<bool>, kChunkTasks> awaited{};

  // The cores write these.
  alignas(64) std::array<WaitList, kChunkTasks> wait_lists;
  alignas(64) std::array<Progress, kChunkTasks> progress;
  alignas(64) std::atomic<size_t> ended_count{0};
};

inline size_t slot_of(Node node) {
  return node % kChunkTasks;
}

}  // namespace tilestitch::schedule
