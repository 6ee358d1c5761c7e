#include "schedule/task_queue.h"

#include <algorithm>

namespace tilestitch::schedule {

TaskQueue::TaskQueue() {
  open_chunk();
}

void TaskQueue::give_back(Chunk* chunk) {
  const size_t weight = chunk->weight;  // Once it is pushed, the chunk is the submitter's again.
  returned_.push(chunk);
  live_chunks_.fetch_sub(weight, std::memory_order_relaxed);
}

void TaskQueue::weigh_tail() {
  size_t words = 0;
  for (size_t block = 0; block < word_blocks_used_; ++block) words += tail_->word_blocks[block].size();
  tail_->weight = std::min(1 + words / kWordsOfChunkWeight, kMaxChunkWeight);
  if (tail_->weight > 1) live_chunks_.fetch_add(tail_->weight - 1, std::memory_order_relaxed);
}

void TaskQueue::open_chunk() {
  if (free_ == nullptr) free_ = returned_.take_all();
  if (free_ == nullptr) free_ = chunks_.emplace_back(std::make_unique<Chunk>()).get();
  Chunk* chunk = free_;
  free_ = chunk->next;
  if (chunk->weight > 1) chunk->word_blocks.clear();
  if (tail_ != nullptr) {
    weigh_tail();
    tail_->follower = chunk;
  }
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
