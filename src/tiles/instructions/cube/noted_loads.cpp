#include "tiles/instructions/cube/noted_loads.h"

#include <algorithm>

#include "tiles/instructions/cube/read_only.h"
#include "tiles/instructions/cube/snapshot.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

// Each move searches them. The Mat buffer holds as many tiles of 4 KiB.
constexpr size_t kMostLoads = 128;

constexpr int kStripRowBytes = kBlockBytes;  // Of a row within a strip of boxes.

// How an NZ tile lies in its buffer, or the transpose of a ZN one.
struct Strips {
  uint8_t* data;
  int rows;
  int depth;  // The columns of a strip.

  int64_t bytes() const { return int64_t{rows} * kStripRowBytes; }
  int index_of(int col) const { return col >> __builtin_ctz(depth); }

  // The whole strips that have these columns.
  AddressRange with_columns(int first, int count) const {
    return {data + index_of(first) * bytes(), data + index_of(first + count + depth - 1) * bytes()};
  }
};

Strips strips_of(const TileView& tile) {
  if (tile.order == Order::ZN) return {tile.data, tile.cols, tile.box_rows};
  return {tile.data, tile.rows, tile.box_cols};
}

bool has_strips(const TileView& tile) {
  return (tile.order == Order::NZ || tile.order == Order::ZN) && !has_four_bits(tile.type) &&
         strips_of(tile).depth * bytes_of(tile.type) == kStripRowBytes;
}

// Whether a load of `bytes` into `tile` leaves nothing of the earlier one.
bool overwrites(const TileView& tile, const AddressRange& bytes, const NotedLoad& earlier) {
  if (!bytes.contains(earlier.bytes)) return false;
  return tile.valid_rows == tile.rows || (tile.data == earlier.tile.data && tile.rows == earlier.tile.rows &&
                                          tile.valid_rows >= earlier.tile.valid_rows);
}

template <class Test>
bool any_move_with_origin(const NotedMoves& noted, const Test& test) {
  return std::ranges::any_of(noted.moves, [&](const std::vector<NotedMove>& side) {
    return std::ranges::any_of(side, [&](const NotedMove& move) { return move.origin && test(move); });
  });
}

// A load that is overwritten still counts for a move that came in between.
bool is_dead(const NotedMoves& noted, const NotedLoad& load) {
  return load.overwritten_by != INT64_MAX && !any_move_with_origin(noted, [&](const NotedMove& move) {
           return load.number < move.number && move.number < load.overwritten_by &&
                  move.origin->bytes.meets(load.bytes);
         });
}

void make(const NotedLoad& load) {
  const TileView& tile = load.tile;
  const Matrix target = matrix_of(tile);
  copy(target, load.source.matrix, tile.valid_rows, tile.valid_cols);
  const uint64_t zero = 0;
  const int padding = round_up(tile.valid_cols, tile.box_cols) - tile.valid_cols;
  fill(row_major({target.at(0, tile.valid_cols), kStripRowBytes}, target.size), &zero, tile.valid_rows,
       padding);
}

void complete_moves_before(Core& core, int64_t number) {
  for (std::vector<NotedMove>& side : core.state.noted.moves) {
    for (NotedMove& move : side) {
      if (move.origin && move.number < number) take_snapshot(core, move, move.origin->window);
    }
  }
}

// `tile` is NZ.
void note(Core& core, const TileView& tile, const Matrix& source, const uint8_t* tensor_end) {
  NotedMoves& noted = core.state.noted;
  core.habits.fetch_meanwhile();
  const int64_t number = noted.count++;
  const AddressRange bytes = strips_of(tile).with_columns(0, tile.valid_cols);
  for (NotedLoad& earlier : noted.loads) {
    if (overwrites(tile, bytes, earlier)) earlier.overwritten_by = std::min(earlier.overwritten_by, number);
  }
  std::erase_if(noted.loads, [&](const NotedLoad& earlier) { return is_dead(noted, earlier); });
  if (noted.loads.size() == kMostLoads) settle_loads(core);
  if (noted.loads.capacity() < kMostLoads) {
    const auto inside = enter_runtime();
    noted.loads.reserve(kMostLoads);
  }
  noted.loads.emplace_back(tile, bytes, source, tensor_end, number);
  noted.borrows = true;
}

}  // namespace

bool note_load(const TileView& tile, const TileView& part, const Matrix& global) {
  Core& core = this_core();
  // Only the cube has the Mat buffer.
  if (!core.state.noted.may_borrow || core.kind != CoreKind::Cube || !has_strips(tile)) return false;
  if (part.data != tile.data || is_empty(part) || global.row.inner <= 0 || global.col.inner <= 0)
    return false;
  const uint8_t* const last = global.at(part.valid_rows - 1, part.valid_cols - 1);
  const uint8_t* const tensor_end = end_of_read_only(core, {global.data, last + global.size});
  if (tensor_end == nullptr) return false;
  if (part.order == Order::NZ) {
    note(core, part, global, tensor_end);
    return true;
  }

  // The tensor is boxed too, and each of its rows is a strip.
  TileView loaded = tile.order == Order::ZN ? transposed(tile) : tile;
  const int depth = loaded.box_cols;
  if (part.cols != loaded.rows * depth || part.valid_cols % depth != 0) return false;
  loaded.valid_rows = part.valid_cols / depth;
  loaded.valid_cols = part.valid_rows * depth;
  const Axis across = {global.size, global.row.inner, __builtin_ctz(depth)};
  note(core, loaded, {global.data, global.size, {kStripRowBytes}, across}, tensor_end);
  return true;
}

bool borrow(NotedMove& move, const TileView& mat, const int mat_row, const int mat_col) {
  const std::vector<NotedLoad>& loads = this_core().state.noted.loads;
  if (loads.empty() || !has_strips(mat)) return false;
  const Strips strips = strips_of(mat);
  const bool is_transposed = mat.order == Order::ZN;
  int row = mat_row, col = mat_col;
  Size wanted = {move.tile.valid_rows, move.tile.valid_cols};
  if (is_transposed) {
    std::swap(row, col);
    std::swap(wanted.rows, wanted.cols);
  }

  // The tile may be a window of the one that was loaded.
  const AddressRange bytes = strips.with_columns(col, wanted.cols);
  const auto latest = std::find_if(loads.rbegin(), loads.rend(),
                                   [&](const NotedLoad& load) { return load.bytes.meets(bytes); });
  if (latest == loads.rend()) return false;
  const TileView& loaded = latest->tile;
  const int64_t offset = strips.data - loaded.data;
  if (loaded.rows != strips.rows || loaded.box_cols != strips.depth || offset < 0 ||
      offset % kStripRowBytes != 0)
    return false;
  if (offset != 0) {
    row += static_cast<int>(offset % strips.bytes() / kStripRowBytes);
    col += static_cast<int>(offset / strips.bytes() * strips.depth);
  }
  const Size known = {std::min(wanted.rows, loaded.valid_rows - row),
                      std::min(wanted.cols, loaded.valid_cols - col)};
  // Rows past the end of a strip are those of the next, which a later load may have written.
  if (known.rows <= 0 || known.cols <= 0 || row + wanted.rows > loaded.rows) return false;

  // In place, since a copy of what has just been stored field by field would stall.
  move.source = latest->source;
  move.source.type = mat.type;
  Matrix& source = move.source.matrix;
  if (row != 0 || col != 0) source = source.from(row, col);
  if (is_transposed) std::swap(source.row, source.col);
  move.known = is_transposed ? Size{known.cols, known.rows} : known;
  if (known.rows < wanted.rows || known.cols < wanted.cols)
    move.origin = {matrix_of(mat).from(mat_row, mat_col), bytes};
  return true;
}

void settle_loads(Core& core) {
  std::vector<NotedLoad>& loads = core.state.noted.loads;
  for (const NotedLoad& load : loads) {
    complete_moves_before(core, load.number);
    make(load);
  }
  complete_moves_before(core, INT64_MAX);
  loads.clear();
}

void settle_buffer_of(const TileView& mat) {
  settle_loads(this_core().holder(mat));
}

void settle_loads_under(const TileView& mat) {
  Core& core = this_core();
  const NotedMoves& noted = core.state.noted;
  const AddressRange bytes = {mat.data, mat.data + storage_of(mat)};
  if (std::ranges::any_of(noted.loads, [&](const NotedLoad& load) { return load.bytes.meets(bytes); }) ||
      any_move_with_origin(noted, [&](const NotedMove& move) { return move.origin->bytes.meets(bytes); })) {
    settle_loads(core);
  }
}

void stop_borrowing(Core& core) {
  settle_loads(core);
  for (std::vector<NotedMove>& side : core.state.noted.moves) {
    for (NotedMove& move : side) {
      if (move.source.tensor_end != nullptr) take_snapshot(core, move, move.source.matrix);
    }
  }
  core.state.noted.may_borrow = false;
}

void before_store(const uint8_t* address) {
  Core& core = this_core();
  if (end_of_read_only(core, {address, address + 1}) != nullptr) stop_borrowing(core);
}

}  // namespace tilestitch::tiles
