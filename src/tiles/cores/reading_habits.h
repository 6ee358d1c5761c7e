// How a core's products have walked through global memory, from which ReadAhead guesses what comes next. It
// outlives a kernel, and changes no result.
#pragma once

#include <cstdint>

#include "tiles/simd/lookahead.h"

namespace tilestitch::tiles {

// Products that take one piece after another of the same rows.
struct RowWalk {
  int64_t pitch = 0;
  uintptr_t first_row = 0;
  int64_t step = 0;              // The bytes of the first piece.
  int64_t bytes = 0;             // Of each row, so far.
  bool took_whole_rows = false;  // The walk before this one did.
};

struct ReadingHabits {
  static constexpr int kWalks = 4;

  RowWalk walks[kWalks];  // The latest for each of a few pitches.
  int oldest_walk = 0;

  // Whole rows are fetched in the order of their addresses, and up to the limit between products too.
  uintptr_t fetched_to = 0, fetch_limit = 0;

  // For instructions that compute nothing. They take a third of a decoder's time, and memory would be idle.
  void fetch_meanwhile() {
    if (fetched_to >= fetch_limit) return;
    constexpr int kPieces = 2;
    Lookahead{.row = fetched_to, .row_bytes = INT64_MAX, .pieces = kPieces}.fetch(kPieces);
    fetched_to += kPieces * Lookahead::kPieceBytes;
  }
};

}  // namespace tilestitch::tiles
