#include "schedule/log.h"

#include <algorithm>

namespace tilestitch::schedule {

Log::Log() {
  open_chunk();
}

void Log::give_back(Chunk* chunk) {
  returned_.push(chunk);
  live_chunks_.fetch_sub(1, std::memory_order_relaxed);
}

void Log::open_chunk() {
  if (free_ == nullptr) free_ = returned_.take_all();
  if (free_ == nullptr) free_ = chunks_.emplace_back(std::make_unique<Chunk>()).get();
  Chunk* chunk = free_;
  free_ = chunk->next;
  if (tail_ != nullptr) tail_->follower = chunk;
  tail_ = chunk;
  words_ = words_end_ = nullptr;
  word_blocks_used_ = 0;
  live_chunks_.fetch_add(1, std::memory_order_relaxed);
}

void Log::open_word_block(size_t count) {
  constexpr size_t kBlockWords = 16 * kChunkTasks;
  if (word_blocks_used_ == tail_->word_blocks.size()) tail_->word_blocks.emplace_back();
  std::vector<uint64_t>& block = tail_->word_blocks[word_blocks_used_++];
  block.resize(std::max({block.size(), count, kBlockWords}));
  words_ = block.data();
  words_end_ = words_ + block.size();
}

}  // namespace tilestitch::schedule
