#include "schedule/task_queue.h"

#include <algorithm>
#include <utility>

namespace tilestitch::schedule {

TaskQueue::TaskQueue() {
  open_chunk();
}

void TaskQueue::give_back(Chunk* chunk) {
  const size_t weight = chunk->weight;  // Once it is pushed, the chunk is the submitter's again.
  returned_.push(chunk);
  live_chunks_.fetch_sub(weight);
}

void TaskQueue::weigh_tail() {
  size_t words = 0;
  for (size_t block = 0; block < word_blocks_used_; ++block) words += tail_->word_blocks[block].size();
  tail_->weight = std::min(1 + words / kWordsOfChunkWeight, kMaxChunkWeight);
  if (tail_->weight > 1) live_chunks_.fetch_add(tail_->weight - 1, std::memory_order_relaxed);
}

void TaskQueue::collect_returned() {
  for (Chunk* chunk = returned_.take_all(); chunk != nullptr;) {
    Chunk* const next = std::exchange(chunk->next, free_);
    chunk->is_live = false;
    free_ = std::exchange(chunk, next);
  }
}

void TaskQueue::open_chunk() {
  const std::lock_guard<std::mutex> may_reuse(reuse_mutex_);
  collect_returned();
  if (free_ == nullptr) free_ = chunks_.emplace_back(std::make_unique<Chunk>()).get();
  Chunk* chunk = free_;
  const uint64_t index = tail_ == nullptr ? 0 : tail_->index + 1;
  directory_.add(*chunk, index);
  free_ = chunk->next;
  chunk->index = index;
  chunk->is_live = true;
  chunk->is_plain.store(true, std::memory_order_relaxed);
  chunk->ended_count.store(0, std::memory_order_relaxed);
  for (size_t slot = 0; slot < kChunkTasks; ++slot) chunk->wait_lists[slot].open(index * kChunkTasks + slot);
  // Most chunks have no marks, and then every core keeps its copy of these lines.
  for (std::atomic<bool>& mark : chunk->awaited) {
    if (mark.load(std::memory_order_relaxed)) mark.store(false, std::memory_order_relaxed);
  }
  if (chunk->weight > 1) chunk->word_blocks.clear();
  if (tail_ != nullptr) weigh_tail();
  tail_ = chunk;
  words_ = words_end_ = nullptr;
  word_blocks_used_ = 0;
  live_chunks_.fetch_add(1, std::memory_order_relaxed);
}

void TaskQueue::open_word_block(size_t count) {
  constexpr size_t kBlockWords = 16 * kChunkTasks;
  if (word_blocks_used_ == tail_->word_blocks.size()) tail_->word_blocks.emplace_back();
  std::vector<uint64_t>& block = tail_->word_blocks[word_blocks_used_++];
  block.resize(std::max({block.size(), count, kBlockWords}));
  words_ = block.data();
  words_end_ = words_ + block.size();
}

}  // namespace tilestitch::schedule
