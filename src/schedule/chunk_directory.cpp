#include "schedule/chunk_directory.h"

#include <new>

namespace tilestitch::schedule {

void ChunkDirectory::add(Chunk& chunk, uint64_t index) {
  while (oldest_live_ < index && !is_live(oldest_live_)) ++oldest_live_;
  if (tables_.empty() || index - oldest_live_ == tables_.back().size()) grow(chunk, index);
  Table& table = tables_.back();
  table[index % table.size()].store(&chunk, std::memory_order_release);
}

bool ChunkDirectory::is_live(uint64_t index) const {
  const Chunk& chunk = find(index * kChunkTasks);
  return chunk.is_live && chunk.index == index;
}

void ChunkDirectory::grow(Chunk& filler, uint64_t end) {
  const size_t size = 2 * (tables_.empty() ? kMaxLiveChunks : tables_.back().size());
  if (size * kChunkTasks > kMaxLiveSpan) throw std::bad_alloc();  // The tables have 2 GB by then.
  Table& table = tables_.emplace_back(size);
  for (std::atomic<Chunk*>& entry : table) entry.store(&filler, std::memory_order_relaxed);
  for (uint64_t index = oldest_live_; index < end; ++index) {
    table[index % size].store(&find(index * kChunkTasks), std::memory_order_relaxed);
  }
  current_.store(&table, std::memory_order_release);
}

}  // namespace tilestitch::schedule
