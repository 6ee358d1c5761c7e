// The tasks in written order. One thread appends, with no lock; the scheduler reads up to published(), and
// hands each chunk back when all its tasks have ended, in any order.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "schedule/chunk_directory.h"
#include "schedule/mpsc_stack.h"

namespace tilestitch::schedule {

class TaskQueue {
 public:
  TaskQueue();

  // For the submitter: words() and next() set a task up, publish() hands it over.
  Node size() const { return size_; }
  Task& next() { return tail_->tasks[slot_of(size_)]; }
  // Every node before this one has ended.
  Node oldest_live() const { return directory_.oldest_live() * kChunkTasks; }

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
    if (next().blocks > 1 || next().extras != nullptr)
      tail_->is_plain.store(false, std::memory_order_relaxed);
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
  size_t live_chunks() const { return live_chunks_.load(); }

  // For the scheduler. The next chunk is opened before a chunk's last task is published.
  Chunk& chunk_of(Node node) const { return directory_.find(node); }
  void give_back(Chunk* chunk);
  // While this is held, a task that has been seen not to have ended stays readable.
  std::unique_lock<std::mutex> stop_reuse() { return std::unique_lock<std::mutex>(reuse_mutex_); }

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
  void collect_returned();
  void open_chunk();
  void open_word_block(size_t count);

  Node size_ = 0;
  Chunk* tail_ = nullptr;
  uint64_t* words_ = nullptr;
  uint64_t* words_end_ = nullptr;
  size_t word_blocks_used_ = 0;
  Chunk* free_ = nullptr;
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::mutex reuse_mutex_;
  ChunkDirectory directory_;

  alignas(64) std::atomic<Node> published_{0};
  alignas(64) std::atomic<size_t> live_chunks_{0};
  MpscStack<Chunk> returned_;
};

}  // namespace tilestitch::schedule
