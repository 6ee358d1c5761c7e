// The bytes of global memory that instructions have used, kept to find races between cores.
#pragma once

#include <functional>
#include <map>

#include "tiles/check/span.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// An access to global memory. It must have been made, since what a store wrote is read from memory.
struct GlobalAccess {
  Span span;
  GlobalUse use;  // Load, Store or Add.
  int32_t block;
  int subcore;
  pipe_t pipe;
  uint32_t number;  // Of the instruction, on its pipe.
  Instruction instruction;
};

// For each byte, one load, one store and one addition.
class AccessHistory {
 public:
  using Filter = std::function<bool(const GlobalAccess& earlier)>;

  // An access that is `unordered` with this one and conflicts with it, or null. Accesses to the same bytes
  // conflict unless both load, both add, or both store the same values.
  const GlobalAccess* find_race(const GlobalAccess& access, const Filter& unordered) const;

  void keep_first(const GlobalAccess& access);
  void keep_last(const GlobalAccess& access);

 private:
  struct Interval {
    int64_t end;
    GlobalAccess access;
    std::string stored;
  };
  using Intervals = std::map<int64_t, Interval>;  // By first byte. They do not overlap.

  static Intervals::const_iterator first_after(const Intervals& intervals, int64_t address);
  static Intervals::iterator cut(Intervals& intervals, int64_t address);
  const GlobalAccess* find_in_run(const GlobalAccess& access, int64_t begin, GlobalUse earlier_use,
                                  const Filter& unordered) const;
  void fill_gaps(const GlobalAccess& access, int64_t begin);

  Intervals intervals_[3];  // For each use.
};

}  // namespace tilestitch::tiles
