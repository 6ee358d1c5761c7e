// The bytes of global memory that instructions have used, kept to find races between cores.
#pragma once

#include <functional>
#include <map>

#include "tiles/check/span.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// An access to global memory. It must have been made, since what a store wrote is read from memory.
struct Touch {
  Span span;
  GlobalUse use;  // Load, Store or Add.
  int32_t block;
  int seat;
  pipe_t pipe;
  uint32_t number;  // Of the instruction, on its pipe.
  Instruction instruction;
};

// "it loads bytes of global memory that the other stores"
std::string describe_conflict(const Touch& later, const Touch& earlier);

// For each byte, one load, one store and one addition.
class Footprint {
 public:
  using Filter = std::function<bool(const Touch& earlier)>;

  // An access that is `unordered` with this one and conflicts with it, or null. Accesses to the same bytes
  // conflict unless both load, both add, or both store the same values.
  const Touch* find_race(const Touch& touch, const Filter& unordered) const;

  void keep_first(const Touch& touch);
  void keep_last(const Touch& touch);

 private:
  struct Piece {
    int64_t end;
    Touch touch;
    std::string stored;
  };
  using Pieces = std::map<int64_t, Piece>;  // By first byte. They do not overlap.

  static Pieces::const_iterator first_after(const Pieces& pieces, int64_t address);
  static Pieces::iterator cut(Pieces& pieces, int64_t address);
  const Touch* find_in_run(const Touch& touch, int64_t begin, GlobalUse earlier_use,
                           const Filter& unordered) const;
  void fill_gaps(const Touch& touch, int64_t begin);

  Pieces pieces_[3];  // For each use.
};

}  // namespace tilestitch::tiles
