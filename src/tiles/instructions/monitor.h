// How instructions tell the checker what they do. Without a checker that costs one test of a null pointer.
#pragma once

#include "tiles/instructions/matrix.h"
#include "tiles/instructions/report.h"

namespace tilestitch::tiles {

// A rectangle of a tile that an instruction uses.
struct TileAccess {
  enum Use : uint8_t {
    Read,
    Write,
    Destroy,  // Scratch of the device's: written with nothing that can be used.
    Arrive,   // Written by another core, and complete.
  };

  const TileView* tile;  // Null for no access.
  Use use;
  int rows, cols;
  int row = 0, col = 0;
};

inline TileAccess reads(const TileView& tile) {
  return {&tile, TileAccess::Read, tile.valid_rows, tile.valid_cols};
}

inline TileAccess reads(const TileView& tile, int rows, int cols) {
  return {&tile, TileAccess::Read, rows, cols};
}

inline TileAccess writes(const TileView& tile) {
  return {&tile, TileAccess::Write, tile.valid_rows, tile.valid_cols};
}

inline TileAccess writes(const TileView& tile, int rows, int cols) {
  return {&tile, TileAccess::Write, rows, cols};
}

enum class GlobalUse : uint8_t {
  Load,
  Store,
  Add,
  Extreme,  // An atomic maximum or minimum.
  Queue,    // A TPipe's ring, which the queue's own flags order.
};

// What one core knows to have ended on each pipe of each core of its cluster.
struct VectorClock {
  static constexpr int kPipes = 8;
  uint32_t ended[kSubcores * kPipes] = {};

  static int index(int subcore, int pipe) { return kPipes * subcore + pipe; }

  void merge(const VectorClock& other) {
    for (int i = 0; i < kSubcores * kPipes; ++i)
      ended[i] = ended[i] < other.ended[i] ? other.ended[i] : ended[i];
  }
};

// Where a flag or a barrier stands within the chip's code for an instruction.
enum class SyncPlace : uint8_t {
  First,   // Before all its accesses, which it so orders after earlier instructions.
  Within,  // It orders earlier instructions only before later ones.
  Last,    // After all its accesses, which it so orders before later instructions.
};

// Is told of everything that one core does. Any call may throw RunError.
class CoreMonitor {
 public:
  virtual ~CoreMonitor() = default;

  // The accesses that follow belong to this instruction.
  virtual void issue(const Instruction& instruction, pipe_t pipe) = 0;
  // `to` waits for `from`: a barrier if they are one pipe. Call it for First before any access.
  virtual void sync_within(pipe_t from, pipe_t to, SyncPlace place) = 0;
  virtual void access_tile(const TileAccess& access) = 0;
  virtual bool is_written(const TileAccess& access) = 0;  // Only asks: it is no access.
  virtual void access_global(const Matrix& matrix, Type type, int rows, int cols, GlobalUse use) = 0;

  virtual void assign(const Instruction& instruction, TileType location, int64_t offset) = 0;
  virtual void expose(const TileView& tile) = 0;  // The kernel took data(), and may write through it.
  virtual void discard(TileType location, int64_t offset, int64_t bytes) = 0;  // They are a new tile's.
  virtual void write_unchecked(const GlobalView& view) = 0;             // It may be another rank's memory.
  virtual void flush(CallSite site, const volatile void* address) = 0;  // Of one cache line.

  virtual void raise_flag(CallSite site, pipe_t from, pipe_t to, int id) = 0;
  virtual void await_flag(CallSite site, pipe_t from, pipe_t to, int id) = 0;

  virtual void sync_with_outside() = 0;  // The core has waited for, or polled for, another block.

  // What has ended once the pipe's work so far has; and that the pipe's later work waits for that.
  virtual VectorClock after(pipe_t pipe) = 0;
  virtual void wait(pipe_t pipe, const VectorClock& clock) = 0;
};

[[noreturn]] void reject(const Instruction& instruction, const TileAccess& access);

// What the instruction's row says beyond its accesses. The first runs unchecked too.
void check_operands(const Instruction& instruction, std::initializer_list<TileAccess> accesses);
void describe_syncs(const Instruction& instruction, std::initializer_list<TileAccess> accesses,
                    CoreMonitor& monitor);
void spoil_tmp(const Instruction& instruction, std::initializer_list<TileAccess> accesses,
               CoreMonitor& monitor);

// That of the instruction's row.
constexpr pipe_t kUsualPipe = PIPE_ALL;

// The chip's vector instructions count on the mask's usual mode.
[[gnu::cold]] inline void refuse_counting_mask(const Instruction& instruction, pipe_t pipe) {
  if (instruction.opcode != Opcode{} && (pipe != kUsualPipe ? pipe : instruction.row().pipe) == PIPE_V) {
    fail(instruction, "runs after set_mask_count, which would change its result. Call set_mask_norm first");
  }
}

// Every instruction begins with this. It refuses what would leave the core's memory, checked or not.
inline CoreMonitor* begin(const Instruction& instruction, pipe_t pipe,
                          std::initializer_list<TileAccess> accesses) {
  for (const TileAccess& access : accesses) {
    if (access.tile == nullptr) continue;
    if (access.tile->data == nullptr || (access.rows | access.cols | access.row | access.col) < 0 ||
        access.rows > access.tile->rows - access.row || access.cols > access.tile->cols - access.col) {
      reject(instruction, access);
    }
  }
  const Core& core = this_core();
  if (core.state.mask.counts) [[unlikely]] {
    refuse_counting_mask(instruction, pipe);
  }
  check_operands(instruction, accesses);
  CoreMonitor* const monitor = core.monitor;
  if (monitor != nullptr) [[unlikely]] {
    monitor->issue(instruction, pipe != kUsualPipe ? pipe : instruction.row().pipe);
    describe_syncs(instruction, accesses, *monitor);
    for (const TileAccess& access : accesses) {
      if (access.tile != nullptr && access.use == TileAccess::Read) monitor->access_tile(access);
    }
    spoil_tmp(instruction, accesses, *monitor);
    for (const TileAccess& access : accesses) {
      if (access.tile != nullptr && access.use != TileAccess::Read) monitor->access_tile(access);
    }
  }
  return monitor;
}

inline CoreMonitor* begin(const Instruction& instruction, std::initializer_list<TileAccess> accesses) {
  return begin(instruction, kUsualPipe, accesses);
}

// An instruction does nothing on a tile like this. Idle lanes rely on that.
inline bool is_empty(const TileView& tile) {
  return tile.valid_rows == 0 || tile.valid_cols == 0;
}

}  // namespace tilestitch::tiles
