// The bytes of an operand, and whether a pass that writes some of them spoils others before it reads them.
#pragma once

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// `count` runs of `bytes`, each `pitch` after the last. They are usually the rows of a tile.
struct Runs {
  uint8_t* begin = nullptr;
  int64_t bytes = 0;
  int64_t count = 1;
  int64_t pitch = 0;

  bool empty() const { return bytes == 0 || count == 0; }
  bool dense() const { return count == 1 || pitch <= bytes; }
  uint8_t* run(int64_t index) const { return begin + index * pitch; }
  uint8_t* end() const { return run(count - 1) + bytes; }
  Runs part(int64_t first, int64_t runs) const { return {run(first), bytes, runs, pitch}; }
  Runs joined() const { return {begin, end() - begin}; }
};

Runs runs_of(const TileAccess& access);

// Whether they have a byte in common.
bool meet(const Runs& a, const Runs& b);

// Whether each run of one starts where that of the other does.
inline bool coincide(const Runs& a, const Runs& b) {
  return a.begin == b.begin && (a.pitch == b.pitch || a.count == 1 || b.count == 1);
}

// The steps of a pass over two operands, each of which takes a piece of one run from both.
struct Pass {
  enum Order : uint8_t {
    Rows,
    Strips,      // The first piece of every run, then the second of every run, and so on.
    HeadsFirst,  // The whole pieces, by rows, and then the rest of every run.
  };

  Order order = Rows;
  int64_t written = 0, read = 0;  // The bytes of a piece. Zero for a whole run.
  bool reads_again = false;       // A step reads its piece again after it has written.
};

// Whether a step writes bytes that have yet to be read.
bool overtakes(const Runs& to, const Runs& from, Pass pass = {});

}  // namespace tilestitch::tiles
