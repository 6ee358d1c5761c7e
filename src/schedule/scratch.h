// Scratch memory. A block is handed out again only after the tasks that used it have ended, so reuse needs no
// edge. Blocks return in any order and from any thread; everything else is for the submitter.
#pragma once

#include <array>

#include "schedule/cores.h"
#include "schedule/scratch_block.h"
#include "stitch/pool.h"

namespace tilestitch::schedule {

class Scratch {
 public:
  Scratch(Memory& memory, Cores& cores) : memory_(memory), cores_(cores) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Helps or waits while much is about to return. Null when the device has no more.
  ScratchBlock* allocate(size_t bytes);
  // Memory that will not come back here, got with the same effort.
  void* allocate_outside(size_t bytes, bool zeroed);

  // No more tasks will use the block; its give_back() is to follow.
  void drop(const ScratchBlock& block) { dropped_ += block.bytes; }

  size_t bytes_in_use();
  void trim();

 private:
  // Four sizes to each power of two.
  static constexpr size_t kSizeClasses = 4 * 64;

  size_t draining() const { return dropped_ - returned_.bytes.load(); }
  void drain_to(size_t bytes, bool only_while_busy);
  void collect();
  void release_idle();

  Memory& memory_;
  Cores& cores_;
  stitch::Pool<ScratchBlock> blocks_;
  std::array<ScratchBlock*, kSizeClasses> idle_{};
  size_t idle_bytes_ = 0;
  size_t held_bytes_ = 0;
  size_t dropped_ = 0;
  ScratchBlock::Returned returned_;
};

}  // namespace tilestitch::schedule
