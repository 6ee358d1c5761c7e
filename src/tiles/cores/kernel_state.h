// What a kernel changes in a core, beyond its buffers. Each kernel starts with a new one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <pto/cpu/operands.hpp>

#include "tiles/cores/noted_moves.h"

namespace tilestitch::tiles {

// Which elements of a repeat the raw vector intrinsics use. If it counts, `low` is their number in all.
struct VectorMask {
  bool counts = false;
  bool is_left_counting = false;  // By the last vector instruction, at `left_at`. Nothing here imitates that.
  CallSite left_at = {};
  uint64_t high = ~uint64_t{0}, low = ~uint64_t{0};
};

// The storage of a tile in auto mode.
struct TileBlock {
  uint8_t* data;
  int64_t bytes;
  int users;
};

// The product that last wrote a KiB of the Acc buffer, or that set its unit flag.
struct AccBox {
  const char* product = nullptr;  // Its name, or null for none.
  CallSite site = {};
  int rows = 0;  // Its pitch.
};

inline constexpr int kEventIds = 8;

// How often each flag between two pipes has been set and not yet waited for.
class FlagCounts {
 public:
  void raise(pipe_t from, pipe_t to, int id) {
    ++count(from, to, id);
    ++total_;
  }

  // False if it is not set.
  bool take(pipe_t from, pipe_t to, int id) {
    uint32_t& pending = count(from, to, id);
    if (pending == 0) return false;
    --pending;
    --total_;
    return true;
  }

  void clear() {
    if (total_ != 0) *this = {};
  }

 private:
  // The ids that an Event chooses itself share the last count.
  uint32_t& count(pipe_t from, pipe_t to, int id) {
    return counts_[from][to][std::min<unsigned>(id, kEventIds)];
  }

  uint64_t total_ = 0;
  uint32_t counts_[PIPE_ALL][PIPE_ALL][kEventIds + 1] = {};
};

struct KernelState {
  bool has_overhang = false;  // The shape of some tile reaches beyond the chip's buffer.
  VectorMask mask;
  uint64_t flag_address = 0;      // From set_ffts_base_addr.
  std::vector<TileBlock> blocks;  // By address.
  bool has_placed_tiles = false;
  FlagCounts flags;  // Unless the checker follows them.
  NotedMoves noted;
  std::vector<AccBox> products, unit_flags;  // By address, as far as the kernel has used the buffer.

  void reset() {
    has_overhang = false;
    mask = {};
    flags.clear();
    flag_address = 0;
    blocks.clear();
    noted.clear();
    products.clear();
    unit_flags.clear();
    has_placed_tiles = false;
  }

  bool in_auto_mode() const { return has_placed_tiles; }
};

}  // namespace tilestitch::tiles
