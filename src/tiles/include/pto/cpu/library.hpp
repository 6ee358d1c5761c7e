// The scalar unit's part of libtilestitch_tiles. Each family of instructions declares its own. Private.
// Any function of the library may throw RunError.
#pragma once

#include <pto/cpu/operands.hpp>

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

// Reports a call that the chip's own header would not compile. `fault` follows the instruction's name.
void refused_by_chip(const Instruction& instruction, const char* fault);

// Tiles and the scalar unit.
uint8_t* tile_address(const Instruction& instruction, const TileView& tile, uint64_t address);
uint64_t tile_offset(const void* data);
void* tile_data(const TileView& tile);
void* tile_element(const Instruction& instruction, const TileView& tile, int64_t offset, bool writes);
uint8_t* tile_window(const Instruction& instruction, const TileView& window, const TileView& tile, int row,
                     int col);
int block_index() noexcept;
int block_count() noexcept;
int vector_lane() noexcept;
int lane_count() noexcept;
int core_number() noexcept;
uint64_t clock_ticks(ChipId chip) noexcept;
void set_mask_mode(bool counts) noexcept;
void set_mask(uint64_t high, uint64_t low) noexcept;

// Writes the bytes of the Mat, Left and Right buffers from the moves that are only noted, for a print or a
// debugger to read. The notes on Left and Right stay, so no result and no report changes.
void show_noted_moves();

// Stops the kernel. `problem` follows the instruction's name.
[[noreturn]] void stop(const Instruction& instruction, const char* problem);

// Pipes of one core.
void raise_flag(CallSite site, pipe_t from, pipe_t to, int id);
void await_flag(CallSite site, pipe_t from, pipe_t to, int id);
void barrier(CallSite site, pipe_t pipe);
void drain_pipe(pipe_t pipe);  // A barrier that the kernel did not write.

// Between cores.
void copy_global(const Instruction& instruction, const GlobalView& to, const GlobalView& from,
                 const TileView& stage, const TileView* pong, bool atomic);
void notify(const Instruction& instruction, const GlobalView& signal, int32_t value, pto::comm::NotifyOp op);
void fence(bool covers_global_memory);
void store_uncached(const Instruction& instruction, uint64_t address, const void* value, int size);
void set_flag_address(uint64_t address) noexcept;
void signal_cores(const Instruction& instruction, pipe_t pipe, uint64_t message);
void signal_in_cluster(const Instruction& instruction, pipe_t pipe, int id);

// These may wait for another core. may_wait() looks for this namespace among a kernel's imports.
namespace blocking {

void await_cores(const Instruction& instruction, int id, pipe_t pipe = PIPE_S);
void await_in_cluster(const Instruction& instruction, pipe_t pipe, int id);
void synchronize_all(const Instruction& instruction, pto::SyncCoreType cores);
void meet_at_counter(const Instruction& instruction, pto::SyncCoreType cores, const GlobalView& counter,
                     int32_t participants);
void await_signal(const Instruction& instruction, const GlobalView& signal, int32_t value,
                  pto::comm::WaitCmp test);
bool test_signal(const Instruction& instruction, const GlobalView& signal, int32_t value,
                 pto::comm::WaitCmp test);
void load_uncached(const Instruction& instruction, void* value, uint64_t address, int size);
void flush_cache(CallSite site, const volatile void* address, bool everything);

}  // namespace blocking

#pragma GCC visibility pop

}  // namespace tilestitch::tiles
