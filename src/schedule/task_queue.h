// The tasks in written order. One thread appends, with no lock; the scheduler
// reads up to published(), and hands each chunk back when all its tasks have ended, in any order.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "schedule/mpsc_stack.h"
#include "schedule/task.h"
#include "schedule/tuning.h"

namespace tilestitch::schedule {

struct Chunk;
struct Link;

// The scheduler's record of a task that it has linked to its predecessors.
struct Progress {
  const Task* task;
  Chunk* chunk;
  Link* successors;
  uint32_t waiting_for;
  int32_t blocks_left;
  uint32_t queue_entries;
  bool awaited;  // The program cannot go on until it has ended.
};

// Holds the nodes from a multiple of kChunkTasks on.
struct Chunk {
  // The submitter's half.
  alignas(64) std::array<Task, kChunkTasks> tasks;
  std::vector<std::vector<uint64_t>> word_blocks;
  size_t weight = 1;  // Its share of kMaxLiveChunks. Set before its last task is published.
  Chunk* follower = nullptr;
  Chunk* next = nullptr;  // Among the free chunks.

  // The scheduler's half.
  alignas(64) std::array<Progress, kChunkTasks> progress;
  std::array<bool, kChunkTasks> ended;
  size_t ended_count = 0;
  uint64_t index = 0;
};

class TaskQueue {
 public:
  TaskQueue();

  // For the submitter: words() and next() set a task up, publish() hands it over.
  Node size() const { return size_; }
  Task& next() { return tail_->tasks[size_ % kChunkTasks]; }

  // Room that lasts until the next task has ended.
  uint64_t* words(size_t count) {
    if (count > static_cast<size_t>(words_end_ - words_)) open_word_block(count);
    uint64_t* first = words_;
    words_ += count;
    for (size_t word = 0; word < count; word += kLineWords) claim(first + word + kAhead * 2 * kLineWords);
    return first;
  }

  // Returns whether that filled a chunk. If it throws, nothing was published.
  template <std::memory_order kOrder>
  bool publish() {
    const bool fills = (size_ + 1) % kChunkTasks == 0;
    if (fills) open_chunk();
    ++size_;
    claim(&next() + kAhead);
    published_.store(size_, kOrder);
    return fills;
  }

  // Gives the latest publish() the effect of a sequentially consistent one.
  void flush() { published_.store(size_); }

  // For any thread.
  Node published() const { return published_.load(); }
  size_t live_chunks() const { return live_chunks_.load(std::memory_order_relaxed); }

  // For the scheduler. A chunk's follower is set before its last task is published.
  Chunk* first_chunk() const { return chunks_.front().get(); }
  void give_back(Chunk* chunk);

 private:
  static constexpr size_t kLineWords = 8;
  static constexpr size_t kAhead = 8;  // In tasks.

  // These lines were last read by another core. Unless they are fetched for writing well ahead, the submitter
  // spends as long waiting for them as it does stitching.
  static void claim(const void* address) {
#if defined(__x86_64__)
    asm("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
  }

  void weigh_tail();
  void open_chunk();
  void open_word_block(size_t count);

  Node size_ = 0;
  Chunk* tail_ = nullptr;
  uint64_t* words_ = nullptr;
  uint64_t* words_end_ = nullptr;
  size_t word_blocks_used_ = 0;
  Chunk* free_ = nullptr;
  std::vector<std::unique_ptr<Chunk>> chunks_;

  alignas(64) std::atomic<Node> published_{0};
  alignas(64) std::atomic<size_t> live_chunks_{0};
  MpscStack<Chunk> returned_;
};

}  // namespace tilestitch::schedule
