#include "tiles/instructions/cube/operand_buffers.h"

#include <algorithm>

#include "tiles/instructions/element.h"

namespace tilestitch::tiles {
namespace {

using Moves = std::vector<PackedMove>;

constexpr size_t kMostMoves = 32;
// Keeps packed forms aligned, and apart by more than a vector.
constexpr int kGap = 256;

Moves& moves_to(const TileView& tile) {
  return this_core().state.packed_moves[tile.location == TileType::Right ? 1 : 0];
}

Packed packed_form(const PackedMove& move) {
  return {move.tile, this_core().packed(move.tile.location) + move.begin};
}

const uint8_t* end_of(const TileView& tile) {
  return tile.data + int64_t{tile.rows} * tile.cols * bits_of(tile.type) / 8;
}

// Whether the packed form of `outer` has the valid region of `inner` where a product looks for it.
bool holds(const TileView& outer, const TileView& inner) {
  const bool same_pitch =
      outer.location == TileType::Left ? outer.cols == inner.cols : outer.rows == inner.rows;
  return outer.data == inner.data && outer.type == inner.type && same_pitch &&
         outer.valid_rows >= inner.valid_rows && outer.valid_cols >= inner.valid_cols;
}

bool overwrites(const TileView& later, const TileView& earlier) {
  if (later.rows == earlier.rows && later.cols == earlier.cols && holds(later, earlier)) return true;
  return later.valid_rows == later.rows && later.valid_cols == later.cols && later.data <= earlier.data &&
         end_of(earlier) <= end_of(later);
}

// Writes the moves before `end` to the buffer's bytes.
void settle(Moves& moves, Moves::iterator end) {
  for (auto move = moves.begin(); move != end; ++move) unpack(move->tile, packed_form(*move));
  moves.erase(moves.begin(), end);
}

int64_t first_free(const Moves& moves, int64_t bytes) {
  int64_t begin = 0;
  const auto in_the_way = [&](const PackedMove& move) {
    return move.begin < begin + bytes && begin < move.end;
  };
  for (;;) {
    const auto move = std::ranges::find_if(moves, in_the_way);
    if (move == moves.end()) return begin;
    begin = move->end;
  }
}

}  // namespace

void write_operand(const TileView& to, const TileView& source, int row, int col,
                   const OperandLayout& layout) {
  Moves& moves = moves_to(to);
  std::erase_if(moves, [&](const PackedMove& move) { return overwrites(to, move.tile); });
  const int64_t bytes = (Packed(to, nullptr).bytes / kGap + 2) * kGap;
  while (moves.size() == kMostMoves ||
         (!moves.empty() && first_free(moves, bytes) + bytes > Core::kPackedRoom))
    settle(moves, moves.begin() + 1);
  const int64_t begin = first_free(moves, bytes);
  moves.push_back({to, begin, begin + bytes, layout});
  pack(packed_form(moves.back()), source, row, col, to.valid_rows, to.valid_cols);
}

const OperandLayout* layout_of(const TileView& tile) {
  const Moves& moves = moves_to(tile);
  const auto latest = std::find_if(moves.rbegin(), moves.rend(),
                                   [&](const PackedMove& move) { return move.tile.data == tile.data; });
  if (latest == moves.rend() || latest->layout.move == nullptr) return nullptr;
  const TileView& moved = latest->tile;
  const bool same = moved.type == tile.type && moved.rows == tile.rows && moved.cols == tile.cols;
  return same ? &latest->layout : nullptr;
}

Packed read_operand(TileView tile, int rows, int cols) {
  tile.valid_rows = rows;
  tile.valid_cols = cols;
  Moves& moves = moves_to(tile);
  const auto latest = std::find_if(moves.rbegin(), moves.rend(), [&](const PackedMove& move) {
    return move.tile.data < end_of(tile) && tile.data < end_of(move.tile);
  });
  if (latest != moves.rend() && holds(latest->tile, tile)) return packed_form(*latest);
  settle(moves, latest.base());
  write_operand(tile, tile, 0, 0);
  return packed_form(moves.back());
}

}  // namespace tilestitch::tiles
