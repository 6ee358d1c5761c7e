// Races through global memory between the blocks of one task.
//
// Blocks run in any order, or at once, unless they wait for each other. So until one has waited, it is a race
// for two to use the same bytes, except that both may load, both add, or both store the same values.
#pragma once

#include <map>
#include <mutex>

#include "tiles/check/span.h"
#include "tiles/observer.h"

namespace tilestitch::tiles {

// The task's cores may use it at once.
class BlockRaces {
 public:
  struct Touch {
    Span span;
    GlobalUse use;  // Load, Store or Add.
    int32_t block;
    Instruction instruction;
  };

  // Call it once the access has been made. Fails if it races with another block's.
  void add(const Touch& touch);

  // A block has waited for something beyond its cluster, which may have ordered anything.
  void stop();

 private:
  // Bytes that one instruction was the first to use in its way.
  struct Piece {
    int64_t end;
    int32_t block;
    Instruction instruction;
    std::string stored;
  };
  using Pieces = std::map<int64_t, Piece>;  // By first byte. They do not overlap.

  static Pieces::iterator first_after(Pieces& pieces, int64_t address);
  void compare(const Touch& touch, int64_t begin, GlobalUse earlier_use);
  void remember(const Touch& touch, int64_t begin);

  std::mutex mutex_;
  Pieces pieces_[3];  // For each use.
  bool stopped_ = false;
};

}  // namespace tilestitch::tiles
