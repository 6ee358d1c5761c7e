// How instructions tell the checker, the estimate and the search for a NaN what they do. Without those it
// costs one test of a null pointer.
#pragma once

#include <optional>

#include "tiles/check/watch.h"
#include "tiles/cores/report.h"
#include "tiles/instructions/matrix.h"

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

  bool is_empty() const { return tile == nullptr || rows == 0 || cols == 0; }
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
  Set,      // Of a signal.
};

enum class SignalUse : uint8_t {
  Set,          // Through the cache, so the whole line is written back.
  SetUncached,  // Only its own bytes.
  Add,
};

// What a waiter wants of a word.
struct Condition {
  pto::comm::WaitCmp test;
  int32_t value;

  bool holds(int32_t seen) const {
    const bool answers[] = {seen == value, seen != value, seen > value,
                            seen >= value, seen < value,  seen <= value};
    return answers[static_cast<int>(test)];
  }
};

// The values of a word around a notify.
struct Change {
  int32_t before, after;
};

// An AsyncEvent. The copies of one queue of a session end in the order of their numbers.
struct CopyEvent {
  const void* session;
  uint64_t handle;

  uint32_t queue() const { return handle >> 32; }
  uint32_t number() const { return static_cast<uint32_t>(handle); }
};

struct AsyncCopy {
  Instruction instruction;
  const void *to, *from;
  int64_t bytes;
  CopyEvent event;
};

// Where a flag or a barrier stands within the chip's code for an instruction.
enum class SyncPlace : uint8_t {
  First,   // Before all its accesses, which it so orders after earlier instructions.
  Within,  // It orders earlier instructions only before later ones.
  Last,    // After all its accesses, which it so orders before later instructions.
};

// Tells apart the forms of an instruction that its accesses do not.
enum class Form : uint8_t {
  Usual,
  Negated,  // A last pass inverts the result: CmpMode::NE, or a descending TCI.
  Pattern,  // TGATHER
  Search,
  Exhausting,   // TMRGSORT
  Microscaled,  // TQUANT
  Images,       // TTRANS of ConvTiles
  Filters,
  DeepFilters,
};

struct Variant {
  Form form = Form::Usual;
  int32_t tmp_bytes = 0;  // Where the accesses do not tell how much of tmp the chip writes.
};

// Is told of the instructions of one core, and of the memory that they use. Any call may throw RunError.
class CoreMonitor {
 public:
  virtual ~CoreMonitor() = default;

  // The reads stand before the other accesses. Those that are told later belong to this instruction too.
  virtual void begin(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
                     Variant variant) = 0;
  virtual void access_tile(const TileAccess& access) = 0;
  virtual void access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) = 0;
};

// The checker is told much more.
class Checker : public CoreMonitor {
 public:
  // The accesses that follow belong to this stage of an instruction.
  virtual void issue(const Instruction& instruction, pipe_t pipe) = 0;
  // `to` waits for `from`: a barrier if they are one pipe. Call it for First before any access.
  virtual void sync_within(pipe_t from, pipe_t to, SyncPlace place) = 0;
  virtual bool is_written(const TileAccess& access) = 0;  // Only asks: it is no access.

  virtual void assign(const Instruction& instruction, const TileView& tile, int64_t offset) = 0;
  virtual void expose(const TileView& tile) = 0;  // From now on its bytes count as written.
  virtual void discard(TileType location, int64_t offset, int64_t bytes) = 0;  // They are a new tile's.

  // Whether the address is in a tensor of which the task has a view. Others may be another rank's.
  virtual bool is_local(const void* address) const = 0;
  virtual void access_remote(const Matrix& matrix, int rows, int cols, GlobalUse use) = 0;

  // Call these two when all pipes are drained.
  virtual void start_copy(const AsyncCopy& copy) = 0;
  virtual void await_copies(const CopyEvent& event) = 0;

  // Whether the kernel was compiled to call access_plainly. If that must stop it, it jumps, and does not
  // throw.
  virtual bool sees_plain_code() const = 0;
  virtual void access_plainly(const volatile void* address, int64_t bytes, PlainUse use,
                              const void* code) noexcept = 0;
  virtual void flush(CallSite site, const volatile void* address, bool everything) = 0;
  virtual void fence() = 0;

  virtual void raise_flag(CallSite site, pipe_t from, pipe_t to, int id) = 0;
  virtual void await_flag(CallSite site, pipe_t from, pipe_t to, int id) = 0;
  virtual void hand_over(pipe_t from, pipe_t to) = 0;  // As a flag would, or for one pipe a barrier.

  // Signals in global memory: before the core changes one, before it reads one, and once it has seen what it
  // waited for.
  virtual void send_signal(const Instruction& instruction, const void* word, int bytes, SignalUse use,
                           std::optional<Change> change) = 0;
  virtual void read_signal(const Instruction& instruction, const void* word, int bytes) = 0;
  virtual void take_signal(const Instruction& instruction, const void* word, int bytes,
                           std::optional<Condition> awaited) = 0;
};

[[noreturn]] void reject(const Instruction& instruction, const TileAccess& access);

// Reports a work tile or an overlap that the chip would get wrong. The reads stand before the other accesses.
void check_operands(const Instruction& instruction, std::initializer_list<TileAccess> accesses,
                    Variant variant);

// Issues the instruction to the checker, with its accesses, its work tile and the syncs within it.
void describe(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
              Variant variant, Checker& check);

// For an unchecked kernel: reports the valid regions that reach beyond the chip's buffers.
[[gnu::cold]] void check_overhang(const Instruction& instruction, std::initializer_list<TileAccess> accesses);

// That of the instruction's row.
constexpr pipe_t kUsualPipe = PIPE_ALL;

// The chip's vector instructions count on the mask's usual mode.
[[gnu::cold]] void check_mask_mode(const Instruction& instruction, pipe_t pipe);

// Makes the loads into the tile's Mat buffer that have only been noted.
void settle_buffer_of(const TileView& mat);

// Whether an instruction allows for loads that have only been noted, or needs the Mat buffer's own bytes.
enum class MatUse : uint8_t { Bytes, Notes };

// Every instruction begins with this. It refuses what would leave the core's memory, checked or not.
template <MatUse kMatUse = MatUse::Bytes>
inline CoreMonitor* begin(const Instruction& instruction, pipe_t pipe,
                          std::initializer_list<TileAccess> accesses, Variant variant = {}) {
  for (const TileAccess& access : accesses) {
    if (access.tile == nullptr) continue;
    if (access.tile->data == nullptr || (access.rows | access.cols | access.row | access.col) < 0 ||
        access.rows > access.tile->rows - access.row || access.cols > access.tile->cols - access.col) {
      reject(instruction, access);
    }
    if (kMatUse == MatUse::Bytes && access.tile->location == TileType::Mat) [[unlikely]] {
      settle_buffer_of(*access.tile);
    }
  }
  Core& core = this_core();
  core.habits.fetch_meanwhile();
  if (core.state.mask.counts || core.state.mask.is_left_counting) [[unlikely]] {
    check_mask_mode(instruction, pipe);
  }
  check_operands(instruction, accesses, variant);
  CoreMonitor* const monitor = core.monitor;
  if (monitor != nullptr) [[unlikely]] {
    monitor->begin(instruction, pipe != kUsualPipe ? pipe : instruction.row().pipe, accesses, variant);
  }
  if (core.state.has_overhang && core.check == nullptr) [[unlikely]] {
    check_overhang(instruction, accesses);
  }
  return monitor;
}

inline CoreMonitor* begin(const Instruction& instruction, std::initializer_list<TileAccess> accesses,
                          Variant variant = {}) {
  return begin(instruction, kUsualPipe, accesses, variant);
}

// A flag between two pipes that the chip's code for an instruction has.
void hand_over(pipe_t from, pipe_t to);

// An instruction does nothing on a tile like this. Idle lanes rely on that.
inline bool is_empty(const TileView& tile) {
  return tile.valid_rows == 0 || tile.valid_cols == 0;
}

}  // namespace tilestitch::tiles
