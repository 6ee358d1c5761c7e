// How a kernel's own code gets at a tile's bytes: by pointer, by element, or through a window.
#include "tiles/instructions/cube/noted_loads.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

uint64_t tile_offset(const void* data) {
  return this_core().as_offset(reinterpret_cast<uintptr_t>(data));
}

void* tile_data(const TileView& tile) {
  // Plain C++ may use the pointer at any time.
  if (tile.location == TileType::Mat) stop_borrowing(this_core());
  Checker* const check = this_core().check;
  if (check != nullptr && tile.data != nullptr && !check->sees_plain_code()) check->expose(tile);
  return tile.data;
}

void* tile_element(const Instruction& instruction, const TileView& tile, int64_t offset, bool is_write) {
  const int count = tile.rows * tile.cols;
  if (offset < 0 || offset >= count) {
    fail(instruction, "names element {} of a tile that has {}. Keep the offset within the tile", offset,
         count);
  }
  const TileView flat = as_one_row(tile, count);
  begin(instruction, PIPE_S,
        {{&flat, is_write ? TileAccess::Write : TileAccess::Read, 1, 1, 0, static_cast<int>(offset)}});
  return tile.data + offset * bytes_of(tile.type);
}

uint8_t* tile_window(const Instruction& instruction, const TileView& window, const TileView& tile, int row,
                     int col) {
  if (tile.data == nullptr || row >= tile.rows || col >= tile.cols) {
    reject(instruction, {&tile, TileAccess::Read, 1, 1, row, col});
  }
  return tile_address(instruction, window, matrix_of(tile).at(row, col) - this_core().buffer(tile.location));
}

}  // namespace tilestitch::tiles
