// A block of scratch, as far as the end of a task needs to know it.
#pragma once

#include <atomic>
#include <cstddef>

#include "schedule/mpsc_stack.h"

namespace tilestitch::schedule {

struct ScratchBlock {
  // The blocks whose tasks have ended, and the bytes of all that ever have.
  struct Returned {
    MpscStack<ScratchBlock> blocks;
    std::atomic<size_t> bytes{0};
  };

  Returned* returned;
  void* address;
  size_t bytes;
  size_t size_class;
  ScratchBlock* next;

  // For any thread.
  void give_back() {
    Returned& to = *returned;
    const size_t size = bytes;  // Once it is pushed, the block is the submitter's again.
    to.blocks.push(this);
    to.bytes.fetch_add(size);
  }
};

}  // namespace tilestitch::schedule
