#include "tiles/check/footprint.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

// For each use. Later accesses are still compared with these.
constexpr size_t kMostPieces = 1 << 16;

const char* verb(GlobalUse use) {
  return use == GlobalUse::Load ? "loads" : use == GlobalUse::Store ? "stores" : "adds to";
}

}  // namespace

std::string describe_conflict(const Touch& later, const Touch& earlier) {
  return fmt::format("it {} bytes of global memory that the other {}", verb(later.use), verb(earlier.use));
}

const Touch* Footprint::find_race(const Touch& touch, const Filter& unordered) const {
  for (const GlobalUse use : {GlobalUse::Store, GlobalUse::Add, GlobalUse::Load}) {
    if (use == touch.use && use != GlobalUse::Store) continue;
    for (int64_t index = 0; index < touch.span.count; ++index) {
      if (const Touch* earlier = find_in_run(touch, touch.span.run(index), use, unordered)) return earlier;
    }
  }
  return nullptr;
}

void Footprint::keep_first(const Touch& touch) {
  for (int64_t index = 0; index < touch.span.count; ++index) fill_gaps(touch, touch.span.run(index));
}

void Footprint::keep_last(const Touch& touch) {
  Pieces& pieces = pieces_[static_cast<int>(touch.use)];
  for (int64_t index = 0; index < touch.span.count; ++index) {
    const int64_t begin = touch.span.run(index);
    const auto first = cut(pieces, begin);
    pieces.erase(first, cut(pieces, begin + touch.span.bytes));
    fill_gaps(touch, begin);
  }
}

// The first piece that ends after the address.
Footprint::Pieces::const_iterator Footprint::first_after(const Pieces& pieces, int64_t address) {
  const auto next = pieces.upper_bound(address);
  return next != pieces.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

// Splits the piece that spans the address. Returns the first piece from there on.
Footprint::Pieces::iterator Footprint::cut(Pieces& pieces, int64_t address) {
  const auto next = pieces.lower_bound(address);
  if (next == pieces.begin() || std::prev(next)->second.end <= address) return next;
  auto& [begin, head] = *std::prev(next);
  const size_t kept = std::min<size_t>(address - begin, head.stored.size());
  Piece tail = {head.end, head.touch, head.stored.substr(kept)};
  head = {address, head.touch, head.stored.substr(0, kept)};
  return pieces.emplace_hint(next, address, std::move(tail));
}

const Touch* Footprint::find_in_run(const Touch& touch, int64_t begin, GlobalUse earlier_use,
                                    const Filter& unordered) const {
  const int64_t end = begin + touch.span.bytes;
  const bool both_store = touch.use == earlier_use;
  const Pieces& pieces = pieces_[static_cast<int>(earlier_use)];
  for (auto each = first_after(pieces, begin); each != pieces.end() && each->first < end; ++each) {
    const auto& [first, piece] = *each;
    if (!unordered(piece.touch)) continue;
    const int64_t shared = std::max(first, begin);
    const std::string_view now = bytes_between(shared, std::min(piece.end, end));
    if (!both_store || piece.stored.compare(shared - first, now.size(), now) != 0) return &piece.touch;
  }
  return nullptr;
}

void Footprint::fill_gaps(const Touch& touch, int64_t begin) {
  const int64_t end = begin + touch.span.bytes;
  Pieces& pieces = pieces_[static_cast<int>(touch.use)];
  for (auto next = first_after(pieces, begin); begin < end && pieces.size() < kMostPieces; ++next) {
    const int64_t gap_end = next == pieces.end() ? end : std::min(next->first, end);
    if (begin < gap_end) {
      const std::string_view stored = touch.use == GlobalUse::Store ? bytes_between(begin, gap_end) : "";
      pieces.emplace_hint(next, begin, Piece{gap_end, touch, std::string(stored)});
    }
    if (next == pieces.end()) return;
    begin = next->second.end;
  }
}

}  // namespace tilestitch::tiles
