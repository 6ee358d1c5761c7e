#include "tiles/instructions/cube/noted_loads.h"

#include <algorithm>

#include "tiles/instructions/cube/read_only.h"
#include "tiles/instructions/cube/snapshot.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {
namespace {

// Each move searches them. The Mat buffer holds as many tiles of 4 KiB.
constexpr size_t kMostLoads = 128;

constexpr int kStripRowBytes = pto::BLOCK_BYTE_SIZE;  // Of a row within a strip of boxes.

// An NZ tile over the same bytes: of a ZN one, its transpose.
std::optional<TileView> as_strips(TileView tile) {
  if (tile.order == Order::ZN) tile = transposed(tile);
  if (tile.order != Order::NZ || has_four_bits(tile.type) ||
      tile.box_cols * bytes_of(tile.type) != kStripRowBytes)
    return {};
  return tile;
}

int64_t strip_bytes(const TileView& strips) {
  return int64_t{strips.rows} * kStripRowBytes;
}

int strips_in(const TileView& strips, int cols) {
  return (cols * bytes_of(strips.type) + kStripRowBytes - 1) / kStripRowBytes;
}

// The whole strips that have these columns.
AddressRange bytes_of_columns(const TileView& strips, int first, int count) {
  return {strips.data + first * bytes_of(strips.type) / kStripRowBytes * strip_bytes(strips),
          strips.data + strips_in(strips, first + count) * strip_bytes(strips)};
}

AddressRange target_bytes(const NotedLoad& load) {
  return bytes_of_columns(load.tile, 0, load.tile.valid_cols);
}

bool overwrites(const NotedLoad& later, const NotedLoad& earlier) {
  if (!target_bytes(later).contains(target_bytes(earlier))) return false;
  const TileView& tile = later.tile;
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
                  move.origin->bytes.meets(target_bytes(load));
         });
}

// What one part of a load brings to the first rows and columns of a tile of strips.
std::optional<NotedLoad> load_of(TileView strips, const TileView& part, const Matrix& global) {
  if (part.data != strips.data || is_empty(part) || global.row.inner <= 0 || global.col.inner <= 0) return {};
  if (part.order == Order::NZ) return NotedLoad{part, {global, part.type}};

  // The tensor is boxed too, and each of its rows is a strip.
  const int depth = strips.box_cols;
  if (part.cols != strips.rows * depth || part.valid_cols % depth != 0) return {};
  strips.valid_rows = part.valid_cols / depth;
  strips.valid_cols = part.valid_rows * depth;
  const Axis across = {global.size, global.row.inner, __builtin_ctz(depth)};
  return NotedLoad{strips, {{global.data, global.size, {kStripRowBytes}, across}, part.type}};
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

}  // namespace

bool note_load(const TileView& tile, const TileView& part, const Matrix& global) {
  Core& core = this_core();
  NotedMoves& noted = core.state.noted;
  // Only the cube has the Mat buffer.
  if (!noted.may_borrow || core.kind != CoreKind::Cube) return false;
  const std::optional<TileView> strips = as_strips(tile);
  std::optional<NotedLoad> load = strips ? load_of(*strips, part, global) : std::nullopt;
  if (!load) return false;
  const uint8_t* const last = global.at(part.valid_rows - 1, part.valid_cols - 1);
  load->source.tensor_end = end_of_read_only(core, {global.data, last + global.size});
  if (load->source.tensor_end == nullptr) return false;

  core.habits.fetch_meanwhile();
  load->number = noted.count++;
  for (NotedLoad& earlier : noted.loads) {
    if (overwrites(*load, earlier)) earlier.overwritten_by = std::min(earlier.overwritten_by, load->number);
  }
  std::erase_if(noted.loads, [&](const NotedLoad& earlier) { return is_dead(noted, earlier); });
  if (noted.loads.size() == kMostLoads) settle_loads(core);
  if (noted.loads.capacity() < kMostLoads) {
    const auto inside = enter_runtime();
    noted.loads.reserve(kMostLoads);
  }
  noted.loads.push_back(*load);
  noted.borrows = true;
  return true;
}

bool borrow(NotedMove& move, const TileView& mat, int row, int col) {
  const std::vector<NotedLoad>& loads = this_core().state.noted.loads;
  const std::optional<TileView> strips = loads.empty() ? std::nullopt : as_strips(mat);
  if (!strips) return false;
  const Matrix window = matrix_of(mat).from(row, col);
  const bool is_transposed = mat.order == Order::ZN;
  Size wanted = {move.tile.valid_rows, move.tile.valid_cols};
  if (is_transposed) {
    std::swap(row, col);
    std::swap(wanted.rows, wanted.cols);
  }

  // The tile may be a window of the one that was loaded.
  const AddressRange bytes = bytes_of_columns(*strips, col, wanted.cols);
  const auto latest = std::find_if(loads.rbegin(), loads.rend(),
                                   [&](const NotedLoad& load) { return target_bytes(load).meets(bytes); });
  if (latest == loads.rend()) return false;
  const TileView& loaded = latest->tile;
  const int64_t offset = strips->data - loaded.data;
  if (loaded.rows != strips->rows || loaded.box_cols != strips->box_cols || offset < 0 ||
      offset % kStripRowBytes != 0)
    return false;
  if (offset != 0) {
    row += static_cast<int>(offset % strip_bytes(loaded) / kStripRowBytes);
    col += static_cast<int>(offset / strip_bytes(loaded) * loaded.box_cols);
  }
  const Size known = {std::min(wanted.rows, loaded.valid_rows - row),
                      std::min(wanted.cols, loaded.valid_cols - col)};
  // Rows past the end of a strip are those of the next, which a later load may have written.
  if (known.rows <= 0 || known.cols <= 0 || row + wanted.rows > loaded.rows) return false;

  const Matrix source = latest->source.matrix.from(row, col);
  move.source = {is_transposed ? source.transposed() : source, mat.type, latest->source.tensor_end};
  move.known = is_transposed ? Size{known.cols, known.rows} : known;
  if (known.rows < wanted.rows || known.cols < wanted.cols) move.origin = {window, bytes};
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
  if (std::ranges::any_of(noted.loads,
                          [&](const NotedLoad& load) { return target_bytes(load).meets(bytes); }) ||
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
