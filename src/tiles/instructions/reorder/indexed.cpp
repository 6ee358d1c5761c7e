// Loads from and stores to global memory by index.
#include <pto/cpu/indexed.hpp>

#include "tiles/instructions/element.h"
#include "tiles/instructions/moves/atomic.h"
#include "tiles/instructions/reorder/indexed_table.h"

namespace tilestitch::tiles {
namespace {

using pto::ScatterAtomicOp;

bool by_rows(IndexMode mode) {
  return mode.coalesce == pto::Coalesce::Row;
}

// Even a chip that indexes by threads leaves one element to the scalar unit, between flags with PIPE_V.
bool is_single(const TileView& tile, IndexMode mode) {
  return !by_rows(mode) && tile.valid_rows == 1 && tile.valid_cols == 1;
}

void meet_scalar_unit_if_single(const TileView& tile, IndexMode mode) {
  if (!is_single(tile, mode)) return;
  hand_over(PIPE_V, PIPE_S);
  hand_over(PIPE_S, PIPE_V);
}

// Begins the instruction, which reads an index for each row or for each element of `tile`.
Places read_indices(const Instruction& instruction, pipe_t pipe, const TileView& tile,
                    const TileView& indices, IndexMode mode) {
  const int rows = tile.valid_rows;
  if (!by_rows(mode)) {
    begin(instruction, pipe, {reads(indices, rows, tile.valid_cols)});
    return places_of(matrix_of(indices), rows, tile.valid_cols);
  }
  if (indices.order == Order::ND && indices.valid_rows > 1 && indices.valid_cols < rows) {
    object(instruction,
           "takes the indices of rows from adjacent elements, and not from the first column of a row-major "
           "tile. Use one row, or a column-major tile");
  }
  const TileView list = as_one_row(indices, indices.rows * indices.cols);
  begin(instruction, pipe, {reads(list, 1, rows)});
  return places_of(matrix_of(list), 1, rows);
}

// The same, of indices in global memory.
Places load_indices(const GlobalView& indices, int rows, int cols) {
  const Matrix matrix = row_major({static_cast<uint8_t*>(indices.data), 4 * indices.stride[3]}, 4);
  if (CoreMonitor* const monitor = this_core().monitor) {
    monitor->access_global(matrix, rows, cols, GlobalUse::Load);
  }
  return places_of(matrix, rows, cols);
}

void zero(const Matrix& to, int rows, int cols) {
  constexpr uint64_t kZero = 0;
  fill(to, &kZero, rows, cols);
}

void gather_rows(const Instruction& instruction, pipe_t pipe, const TileView& to, const IndexedTable& table,
                 Places places, IndexMode mode) {
  const bool boxed = to.order == Order::NZ;
  const int cols = boxed ? round_up(table.width(), to.box_cols) : table.width();
  const bool clears = boxed && mode.out_of_bounds == pto::ScatterOOB::Skip;
  begin(instruction, pipe, {writes(to, to.valid_rows, cols), writes(to, clears ? to.rows : 0, to.cols)});
  const Matrix target = matrix_of(to);
  if (clears) zero(target, to.rows, to.cols);
  zero(target.from(0, table.width()), to.valid_rows, cols - table.width());

  table.resolve(places);
  for (int row = 0; row < to.valid_rows; ++row) {
    if (places[row] == kNowhere) {
      zero(target.from(row, 0), 1, table.width());
      continue;
    }
    table.for_each_run(places[row], GlobalUse::Load, [&](const Matrix& run, int col, int count) {
      if (to.order != Order::ND) return copy(target.from(row, col), run, 1, count);
      std::memcpy(target.at(row, col), run.data, static_cast<size_t>(count) * run.size);
    });
  }
}

void store_run(const Matrix& to, const Matrix& from, Type type, int count, ScatterAtomicOp atomic) {
  if (atomic == ScatterAtomicOp::None) return copy(to, from, 1, count);
  if (atomic == ScatterAtomicOp::Add) return add_atomically(to, from, type, 1, count);
  keep_extreme_atomically(to, from, type, count, atomic == ScatterAtomicOp::Max);
}

GlobalUse use_of(const Instruction& instruction, IndexMode mode) {
  if (mode.atomic == ScatterAtomicOp::None) return GlobalUse::Store;
  if (mode.atomic != ScatterAtomicOp::Add) return GlobalUse::Extreme;
  // The scalar unit adds with a plain load and store.
  return by_rows(mode) || kIndexesByThreads[instruction.site.chip] ? GlobalUse::Add : GlobalUse::Store;
}

void scatter_rows(const Instruction& instruction, const IndexedTable& table, const TileView& from,
                  Places places, IndexMode mode) {
  const Matrix source = matrix_of(from);
  table.resolve(places);
  for (int row = 0; row < from.valid_rows; ++row) {
    if (places[row] == kNowhere) continue;
    table.for_each_run(places[row], use_of(instruction, mode), [&](const Matrix& run, int col, int count) {
      store_run(run, source.from(row, col), from.type, count, mode.atomic);
    });
  }
}

void scatter_elements(const Instruction& instruction, const IndexedTable& table, const TileView& from,
                      Places places, IndexMode mode) {
  const Matrix source = matrix_of(from);
  const int cols = from.valid_cols;
  table.locate_elements(places, use_of(instruction, mode));
  if (mode.atomic == ScatterAtomicOp::None)
    return put_elements(table.data(), places, source, from.valid_rows, cols);
  for (int i = 0; i < std::ssize(places); ++i) {
    if (places[i] == kNowhere) continue;
    store_run(table.run_at(places[i]), source.from(i / cols, i % cols), from.type, 1, mode.atomic);
  }
}

// All of a tile's storage, as it lies in the scratch tensor.
uint8_t* staged(const Instruction& instruction, const TileView& tile, const GlobalView& stage,
                GlobalUse use) {
  const int count = tile.rows * tile.cols;
  if (elements_of(stage) < count) {
    fail(instruction, "is given a scratch tensor of {} elements. Give it the tile's {}", elements_of(stage),
         count);
  }
  const Matrix storage = row_major({static_cast<uint8_t*>(stage.data), 0}, bytes_of(tile.type));
  if (CoreMonitor* const monitor = this_core().monitor) monitor->access_global(storage, 1, count, use);
  return storage.data;
}

}  // namespace

void gather_global(const Instruction& instruction, const TileView& to, const GlobalView& table,
                   const TileView& indices, IndexMode mode) {
  if (is_empty(to)) return;
  const bool by_scalar_unit = !kIndexesByThreads[instruction.site.chip];
  const pipe_t reader = by_scalar_unit || is_single(to, mode) ? PIPE_S : PIPE_V;
  if (by_scalar_unit) {
    hand_over(PIPE_V, PIPE_S);
    hand_over(PIPE_MTE3, PIPE_S);
    if (!by_rows(mode)) hand_over(PIPE_MTE2, PIPE_S);
  }
  if (is_single(to, mode)) hand_over(PIPE_V, PIPE_S);
  const Places places = read_indices(instruction, reader, to, indices, mode);
  const IndexedTable source(instruction, table, to, mode);
  const pipe_t writer = by_scalar_unit && by_rows(mode) ? PIPE_MTE2 : reader;
  if (by_rows(mode)) {
    gather_rows(instruction, writer, to, source, places, mode);
  } else {
    begin(instruction, writer, {writes(to)});
    source.locate_elements(places, GlobalUse::Load);
    take_elements(matrix_of(to), to.valid_rows, to.valid_cols, source.data(), places);
  }
  if (by_scalar_unit) {
    for (const pipe_t later : {PIPE_V, PIPE_MTE2, PIPE_MTE3}) hand_over(writer, later);
  }
  if (is_single(to, mode)) hand_over(PIPE_S, PIPE_V);
}

void gather_rows_to_mat(const Instruction& instruction, const TileView& to, const GlobalView& table,
                        const GlobalView& indices, IndexMode mode) {
  if (is_empty(to)) return;
  if (!by_rows(mode)) {
    object(instruction,
           "gathers rows into a Mat tile, although it is given Coalesce::Elem. Pass a scratch tensor");
    mode.coalesce = pto::Coalesce::Row;
  }
  begin(instruction, PIPE_S, {writes(to, to.valid_rows, 0)});
  const Places places = load_indices(indices, 1, to.valid_rows);
  gather_rows(instruction, PIPE_MTE2, to, IndexedTable(instruction, table, to, mode), places, mode);
}

void stage_elements(const Instruction& instruction, pipe_t pipe, const TileView& tile,
                    const GlobalView& stage, const GlobalView& table, const GlobalView& indices,
                    IndexMode mode) {
  if (by_rows(mode)) {
    object(instruction,
           "gathers elements into a Mat tile, although it is given Coalesce::Row. Pass no scratch tensor");
    mode.coalesce = pto::Coalesce::Elem;
  }
  TileView image = tile;
  image.data = static_cast<uint8_t*>(stage.data);
  begin(instruction, pipe, {writes(image, tile.valid_rows, 0), writes(image, 0, tile.valid_cols)});
  const Places places = load_indices(indices, tile.valid_rows, tile.valid_cols);
  const IndexedTable source(instruction, table, tile, mode);
  source.locate_elements(places, GlobalUse::Load);
  std::memset(staged(instruction, tile, stage, GlobalUse::Store), 0, tile.rows * plane_of(tile).pitch);
  take_elements(matrix_of(image), tile.valid_rows, tile.valid_cols, source.data(), places);
}

void load_staged(const Instruction& instruction, const TileView& to, const GlobalView& stage) {
  begin(instruction, PIPE_MTE2, {writes(to, to.rows, to.cols)});
  std::memcpy(to.data, staged(instruction, to, stage, GlobalUse::Load), to.rows * plane_of(to).pitch);
}

void scatter_global(const Instruction& instruction, const GlobalView& table, const TileView& from,
                    const TileView& indices, IndexMode mode) {
  if (is_empty(from)) return;
  const bool drains = instruction.chip().isa.scatter_drains_pipes;
  if (drains) drain_pipe(PIPE_ALL);
  meet_scalar_unit_if_single(from, mode);
  const Places places = read_indices(instruction, PIPE_V, from, indices, mode);
  const IndexedTable target(instruction, table, from, mode);
  begin(instruction, {reads(from, from.valid_rows, by_rows(mode) ? target.width() : from.valid_cols)});
  if (by_rows(mode)) {
    scatter_rows(instruction, target, from, places, mode);
  } else {
    scatter_elements(instruction, target, from, places, mode);
  }
  if (drains) drain_pipe(PIPE_ALL);
  meet_scalar_unit_if_single(from, mode);
}

}  // namespace tilestitch::tiles
