// What the scalar unit does: addresses, single elements and the core's position.
#include <algorithm>
#include <ctime>

#include <pto/cpu/table.hpp>

#include "tiles/instructions/cube/noted_loads.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

void reject(const Instruction& instruction, const TileAccess& access) {
  const TileView& tile = *access.tile;
  if (tile.data == nullptr) {
    fail(instruction,
         "uses {} that was never assigned an address. Call TASSIGN on it first, or define "
         "__PTO_AUTO__ for auto mode",
         a_tile(tile.location));
  }
  fail(instruction,
       "uses {} x {} elements from ({}, {}) of {} that has only {} x {}. Check the valid "
       "sizes of its operands",
       access.rows, access.cols, access.row, access.col, a_tile(tile.location), tile.rows, tile.cols);
}

void refused_by_chip(const Instruction& instruction, const char* fault) {
  object(instruction, "{}, so it would not compile for {}", fault, instruction.chip().name);
}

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
    fail(instruction, "names element {} of a tile that has {}", offset, count);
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

int block_index() noexcept {
  return this_core().block;
}

int block_count() noexcept {
  return this_core().blocks;
}

int vector_lane() noexcept {
  return this_core().lane;
}

int lane_count() noexcept {
  return this_core().lanes;
}

int core_number() noexcept {
  const Core& core = this_core();
  return 3 * core.block + core.subcore();
}

uint64_t clock_ticks(ChipId chip) noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const uint64_t rate = chip_of(chip).clock_hz;
  return now.tv_sec * rate + now.tv_nsec * rate / 1'000'000'000;
}

void set_mask_mode(bool counts) noexcept {
  VectorMask& mask = this_core().state.mask;
  mask.counts = counts;
  mask.is_left_counting = false;
}

// Most instructions set the mode that they need, but TCVT does not.
void check_mask_mode(const Instruction& instruction, pipe_t pipe) {
  if (instruction.opcode == Opcode{} || (pipe != kUsualPipe ? pipe : instruction.row().pipe) != PIPE_V)
    return;
  VectorMask& mask = this_core().state.mask;
  if (mask.counts)
    fail(instruction, "runs after set_mask_count, which would change its result. Call set_mask_norm first");
  mask.is_left_counting = false;
  if (instruction.opcode != Opcode::TCVT) return;
  report({Rule::Operand, instruction, mask.left_at},
         "takes its mask for a count on {}, because TCI at {} leaves it so, and may run past its tiles. Call "
         "set_mask_norm() and set_vector_mask(-1, -1) between them",
         instruction.chip().name, position(mask.left_at));
}

void set_mask(uint64_t high, uint64_t low) noexcept {
  VectorMask& mask = this_core().state.mask;
  mask.high = high;
  mask.low = low;
}

void stop(const Instruction& instruction, const char* problem) {
  fail(instruction, "{}", problem);
}

}  // namespace tilestitch::tiles
