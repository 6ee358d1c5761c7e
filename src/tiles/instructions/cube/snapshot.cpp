#include "tiles/instructions/cube/snapshot.h"

#include "tiles/instructions/packed_tile.h"

namespace tilestitch::tiles {
namespace {

// Makes the move's room its source.
const Matrix& claim_room(Core& core, NotedMove& move, bool by_rows) {
  const TileView& tile = move.tile;
  const int size = bytes_of(tile.type);
  const int line = round_up(size * (by_rows ? tile.valid_cols : tile.valid_rows), kBlockBytes);
  const Matrix lines = row_major({core.snapshots(tile.location) + move.room_begin, line}, size);
  move.source = {by_rows ? lines : lines.transposed(), tile.type};
  move.known = {tile.valid_rows, tile.valid_cols};
  move.origin.reset();
  return move.source.matrix;
}

}  // namespace

int snapshot_bytes(const TileView& tile) {
  const int size = bytes_of(tile.type);
  return std::max(tile.valid_rows * round_up(size * tile.valid_cols, kBlockBytes),
                  tile.valid_cols * round_up(size * tile.valid_rows, kBlockBytes));
}

void take_snapshot(Core& core, NotedMove& move, const Matrix& from) {
  const Matrix source = from;  // It may be the move's own.
  const Matrix& room = claim_room(core, move, source.col.inner == source.size);
  copy(room, source, move.known.rows, move.known.cols);
}

void take_snapshot(Core& core, NotedMove& move, const TileView& from, int row, int col) {
  if (!has_four_bits(from.type)) return take_snapshot(core, move, matrix_of(from).from(row, col));
  const PackedTile source(from);
  const Matrix& room = claim_room(core, move, /*by_rows=*/true);
  for (int r = 0; r < move.known.rows; ++r) {
    for (int c = 0; c < move.known.cols; ++c) *room.at(r, c) = source.nibble(row + r, col + c);
  }
}

void write_tile(const NotedMove& move) {
  const TileView& tile = move.tile;
  const Matrix& source = move.source.matrix;
  if (!has_four_bits(tile.type)) return copy(matrix_of(tile), source, tile.valid_rows, tile.valid_cols);
  const PackedTile target(tile);
  for (int row = 0; row < tile.valid_rows; ++row) {
    for (int col = 0; col < tile.valid_cols; ++col) target.set_nibble(row, col, *source.at(row, col));
  }
}

}  // namespace tilestitch::tiles
