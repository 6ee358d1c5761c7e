// The constants of exchanges between ranks. Only the first limits what a program may do.
#pragma once

#include <cstdint>

namespace tilestitch::ranks {

inline constexpr int kMostRanks = 256;

// A message travels in pieces of this size, so its receiver works while its sender does.
inline constexpr int64_t kPieceBytes = 32 << 10;
// What one rank may have on its way to another. With the tensors' pieces, it stays in a second-level cache.
inline constexpr uint64_t kMailboxBytes = 512 << 10;
// Up to this size each rank sums everything. Above it each sums a share, which takes a second round.
inline constexpr int64_t kMostBytesSummedByAll = 16 << 10;

// Pieces that nobody takes are moved out of a crowded mailbox after this long. Usually their task comes
// first.
inline constexpr int64_t kSpillNanos = 200'000;
// Between roll calls. A deadlock is found by the second.
inline constexpr int64_t kRollNanos = 50'000'000;

}  // namespace tilestitch::ranks
