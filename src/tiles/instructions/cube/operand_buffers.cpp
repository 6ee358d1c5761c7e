#include "tiles/instructions/cube/operand_buffers.h"

#include <algorithm>

#include "tiles/instructions/cube/noted_loads.h"
#include "tiles/instructions/cube/snapshot.h"
#include "tiles/instructions/element.h"

namespace tilestitch::tiles {
namespace {

using Moves = std::vector<NotedMove>;

constexpr size_t kMostMoves = 32;
// Keeps snapshots aligned, and apart by more than a vector.
constexpr int kGap = 256;

Moves& moves_to(const TileView& tile) {
  return this_core().state.noted.moves[tile.location == TileType::Right ? 1 : 0];
}

const uint8_t* end_of(const TileView& tile) {
  return tile.data + int64_t{tile.rows} * tile.cols * bits_of(tile.type) / 8;
}

// Whether a move to `outer` has the valid region of `inner` where a product looks for it.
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
  for (auto move = moves.begin(); move != end; ++move) {
    if (move->origin) settle_loads(this_core());
    write_tile(*move);
  }
  moves.erase(moves.begin(), end);
}

int first_free(const Moves& moves, int bytes) {
  int begin = 0;
  const auto in_the_way = [&](const NotedMove& move) {
    return move.room_begin < begin + bytes && begin < move.room_end;
  };
  for (;;) {
    const auto move = std::ranges::find_if(moves, in_the_way);
    if (move == moves.end()) return begin;
    begin = move->room_end;
  }
}

}  // namespace

void write_operand(const TileView& to, const TileView& source, int row, int col,
                   const OperandLayout& layout) {
  Moves& moves = moves_to(to);
  std::erase_if(moves, [&](const NotedMove& move) { return overwrites(to, move.tile); });
  const int bytes = (snapshot_bytes(to) / kGap + 2) * kGap;
  while (moves.size() == kMostMoves ||
         (!moves.empty() && first_free(moves, bytes) + bytes > Core::kSnapshotRoom))
    settle(moves, moves.begin() + 1);
  const int begin = first_free(moves, bytes);
  Core& core = this_core();
  core.habits.fetch_meanwhile();
  NotedMove& move = moves.emplace_back(to, layout, core.state.noted.count++, begin, begin + bytes);
  if (borrow(move, source, row, col)) return;
  if (source.location == TileType::Mat) settle_loads_under(source);
  take_snapshot(core, move, source, row, col);
}

const OperandLayout* layout_of(const TileView& tile) {
  const Moves& moves = moves_to(tile);
  const auto latest = std::find_if(moves.rbegin(), moves.rend(),
                                   [&](const NotedMove& move) { return move.tile.data == tile.data; });
  if (latest == moves.rend() || latest->layout.move == nullptr) return nullptr;
  const TileView& moved = latest->tile;
  const bool same = moved.type == tile.type && moved.rows == tile.rows && moved.cols == tile.cols;
  return same ? &latest->layout : nullptr;
}

const NotedMove& read_operand(TileView tile, int rows, int cols) {
  tile.valid_rows = rows;
  tile.valid_cols = cols;
  Moves& moves = moves_to(tile);
  const auto latest = std::find_if(moves.rbegin(), moves.rend(), [&](const NotedMove& move) {
    return move.tile.data < end_of(tile) && tile.data < end_of(move.tile);
  });
  if (latest != moves.rend() && holds(latest->tile, tile)) {
    if (rows > latest->known.rows || cols > latest->known.cols) settle_loads(this_core());
    return *latest;
  }
  settle(moves, latest.base());
  write_operand(tile, tile, 0, 0);
  return moves.back();
}

}  // namespace tilestitch::tiles
