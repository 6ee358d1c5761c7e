#pragma once

#include <cstdint>

namespace tilestitch::tiles {

// Rows of memory that a later loop will read. A loop asks for a few lines of them in each of its turns, so
// that memory and arithmetic overlap as the chip's pipes do. A burst of requests would only stall it.
struct Lookahead {
  static constexpr int kPieceBytes = 128;

  uintptr_t row = 0;
  int64_t pitch = 0, row_bytes = 0;
  int64_t at = 0;      // In the row.
  int32_t pieces = 0;  // That are still due.

  // How many pieces each of this many turns must fetch.
  int32_t pace(int32_t turns) const { return (pieces + turns - 1) / turns; }

  // The first-level cache has too few ways for rows that are a multiple of 4 KiB apart.
  enum Cache { kSecondLevel = 2, kFirstLevel = 3 };

  template <Cache kCache = kSecondLevel>
  [[gnu::always_inline]] void fetch(int32_t count) {
    for (; count > 0 && pieces > 0; --count, --pieces) {
      const auto* const piece = reinterpret_cast<const uint8_t*>(row + at);  // NOLINT(*-int-to-ptr)
      __builtin_prefetch(piece, 0, kCache);
      __builtin_prefetch(piece + kPieceBytes / 2, 0, kCache);
      at += kPieceBytes;
      if (at < row_bytes) continue;
      at = 0;
      row += pitch;
    }
  }
};

}  // namespace tilestitch::tiles
