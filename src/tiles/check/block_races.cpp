#include "tiles/check/block_races.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

// For each use. Later accesses are still compared with these.
constexpr size_t kMostPieces = 1 << 16;

const char* verb(GlobalUse use) {
  return use == GlobalUse::Load ? "loads" : use == GlobalUse::Store ? "stores" : "adds to";
}

}  // namespace

void BlockRaces::add(const Touch& touch) {
  const std::lock_guard lock(mutex_);
  if (stopped_) return;
  for (int64_t index = 0; index < touch.span.count; ++index) {
    for (const GlobalUse use : {GlobalUse::Store, GlobalUse::Add, GlobalUse::Load}) {
      if (use == GlobalUse::Store || use != touch.use) compare(touch, touch.span.run(index), use);
    }
    remember(touch, touch.span.run(index));
  }
}

void BlockRaces::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
}

// The first piece that ends after the address.
BlockRaces::Pieces::iterator BlockRaces::first_after(Pieces& pieces, int64_t address) {
  const auto next = pieces.upper_bound(address);
  return next != pieces.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

void BlockRaces::compare(const Touch& touch, int64_t begin, GlobalUse earlier_use) {
  const int64_t end = begin + touch.span.bytes;
  const bool both_store = touch.use == earlier_use;
  Pieces& pieces = pieces_[static_cast<int>(earlier_use)];
  for (auto each = first_after(pieces, begin); each != pieces.end() && each->first < end; ++each) {
    const auto& [first, piece] = *each;
    if (piece.block == touch.block) continue;
    const int64_t shared = std::max(first, begin);
    const std::string_view now = bytes_between(shared, std::min(piece.end, end));
    if (both_store && piece.stored.compare(shared - first, now.size(), now) == 0) continue;
    fail(touch.instruction,
         text("in block %d races with %s at %s in block %d: it %s bytes of global memory that the other %s. "
              "Give each block its own part, add atomically, or put SYNCALL between them",
              touch.block, piece.instruction.name, position(piece.instruction.site).c_str(), piece.block,
              verb(touch.use), verb(earlier_use)));
  }
}

// Fills the gaps between the pieces that there are.
void BlockRaces::remember(const Touch& touch, int64_t begin) {
  const int64_t end = begin + touch.span.bytes;
  Pieces& pieces = pieces_[static_cast<int>(touch.use)];
  for (auto next = first_after(pieces, begin); begin < end && pieces.size() < kMostPieces; ++next) {
    const int64_t gap_end = next == pieces.end() ? end : std::min(next->first, end);
    if (begin < gap_end) {
      const std::string_view stored = touch.use == GlobalUse::Store ? bytes_between(begin, gap_end) : "";
      pieces.emplace_hint(next, begin, Piece{gap_end, touch.block, touch.instruction, std::string(stored)});
    }
    if (next == pieces.end()) return;
    begin = next->second.end;
  }
}

}  // namespace tilestitch::tiles
