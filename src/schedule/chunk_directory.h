// Finds a node's chunk. The submitter changes it, and any thread reads it, with no lock.
#pragma once

#include <deque>

#include "schedule/chunk.h"

namespace tilestitch::schedule {

class ChunkDirectory {
 public:
  // For a node that has ended this may be some other chunk, whose wait lists then say so.
  Chunk& find(Node node) const {
    const Table& table = *current_.load(std::memory_order_acquire);
    return *table[node / kChunkTasks & (table.size() - 1)].load(std::memory_order_acquire);
  }

  // Enters the chunk of the next index, not yet live. If it throws, nothing has changed.
  void add(Chunk& chunk, uint64_t index);
  // Every chunk before this one has been given back.
  uint64_t oldest_live() const { return oldest_live_; }

 private:
  // A ring that reaches from the oldest live chunk to the newest.
  using Table = std::vector<std::atomic<Chunk*>>;

  bool is_live(uint64_t index) const;
  void grow(Chunk& filler, uint64_t end);

  alignas(64) std::atomic<Table*> current_{nullptr};
  alignas(64) std::deque<Table> tables_;  // A reader may still hold an old one.
  uint64_t oldest_live_ = 0;
};

}  // namespace tilestitch::schedule
