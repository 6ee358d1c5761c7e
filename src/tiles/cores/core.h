// A simulated core, and what every instruction needs of it.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include <fmt/core.h>
#include <pto/cpu/img2col_settings.hpp>
#include <pto/cpu/library.hpp>

#include "base/core_kind.h"

#include "base/runtime_depth.h"
#include "tiles/cores/kernel_state.h"
#include "tiles/cores/reading_habits.h"

namespace tilestitch::tiles {

using pto::TileType;

class Checker;
class Cluster;
class CoreMonitor;
class CoreTimer;
struct KernelCall;

inline constexpr int kLocations = 9;

// Address space that is reserved when first asked for, and takes memory only where it is touched.
class Reservation {
 public:
  explicit Reservation(size_t bytes) : bytes_(bytes) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  uint8_t* data() { return data_ != nullptr ? data_ : reserve(); }

 private:
  uint8_t* reserve();

  size_t bytes_;
  uint8_t* data_ = nullptr;
};

// Only the thread that runs a core touches it.
class Core {
 public:
  uint8_t* buffer(TileType location) { return memory_.data() + static_cast<int>(location) * kBufferBytes; }
  int64_t offset(const TileView& tile) { return tile.data - buffer(tile.location); }

  // The core of the cluster that has this buffer: `lane` for Vec, and otherwise the cube. If that core takes
  // no part, this one stands in.
  Core& owner(TileType location, int lane) {
    Core* const other = neighbours[location == TileType::Vec ? 1 + lane : 0];
    return other != nullptr ? *other : *this;
  }
  uint8_t* buffer_of(TileType location, int lane) { return owner(location, lane).buffer(location); }

  // The core in whose buffer a tile lies.
  Core& holder(const TileView& tile);

  // The offset into its buffer of an address that was computed from a tile's data(). Others are unchanged.
  uint64_t as_offset(uint64_t address);

  // The buffer that holds an address, if any does.
  std::optional<TileType> location_of(int64_t address) {
    const uint64_t distance = static_cast<uint64_t>(address) - reinterpret_cast<uintptr_t>(memory_.data());
    if (distance >= kLocations * kBufferBytes) return std::nullopt;
    return static_cast<TileType>(distance / kBufferBytes);
  }

  // Room for what moves to Left or Right have brought, with at least a byte for each element.
  static constexpr int64_t kSnapshotRoom = 2 * address_limit(TileType::Left) * 4;
  uint8_t* snapshots(TileType location) { return room(location == TileType::Right ? 1 : 0); }

  // Room for one left operand in the form that a product wants, in which 4 bits widen to a float.
  uint8_t* packed_left() { return room(2); }

  // The call's tensors may be gone from now on.
  void end_call() {
    call = nullptr;
    if (state.noted.borrows) state.noted.clear();
  }

  void drop_monitors() {
    monitor = nullptr;
    check = nullptr;
    timer = nullptr;
  }

  // Its index in the cluster: 0 for the cube, then the lanes.
  int subcore() const { return kind == CoreKind::Cube ? 0 : 1 + lane; }

  int32_t block = 0;
  int32_t blocks = 1;
  CoreKind kind = CoreKind::Vector;
  uint8_t lane = 0;
  uint8_t lanes = 1;
  uint32_t polls = 0;                // Calls of dcci and TTEST, with which a kernel polls global memory.
  Cluster* cluster = nullptr;        // Null unless the core is a fibre.
  Core* neighbours[kSubcores] = {};  // By subcore. Null unless the core is a fibre.
  CoreMonitor* monitor = nullptr;    // Stands for all that watch the core. Null if nothing does.
  Checker* check = nullptr;          // Null unless the task is checked.
  CoreTimer* timer = nullptr;        // Null unless the run is estimated.
  const KernelCall* call = nullptr;  // Null for a kernel that is called as a plain function.
  KernelState state;
  ReadingHabits habits;

  // The cube's settings, which a kernel finds as the last one left them.
  Img2colSettings img2col[2];  // Banks A and B.
  uint64_t quant_scalar = 0;
  int32_t quant_columns = 0;  // An offset into the Scaling buffer.
  // How the inputs of a float product are shortened.
  pto::RoundMode short_products = pto::RoundMode::CAST_NONE;

 private:
  // The last tile may begin at the address limit and be as large again, and loops read a little past its end.
  static constexpr int64_t kSlack = 64 << 10;
  static constexpr int64_t kBufferBytes = 2 * address_limit(TileType::Vec) + kSlack;
  static constexpr int64_t kRoomBytes = 2 * kSnapshotRoom + kSlack;

  uint8_t* room(int index) { return memory_.data() + kLocations * kBufferBytes + index * kRoomBytes; }

  Reservation memory_{kLocations * kBufferBytes + 3 * kRoomBytes};
};

// Null until the thread first needs a core.
extern constinit thread_local Core* running_core;

extern constinit thread_local RuntimeDepth runtime_depth;

// Begins whatever a kernel calls that takes a lock or keeps state beyond its core, as the checker does. A
// kernel that is short of stack overflows it here, where the guard may still jump.
[[nodiscard]] DepthScope enter_runtime();

// The core that runs on the thread's own stack.
Core& thread_core();

inline Core& this_core() {
  return running_core != nullptr ? *running_core : thread_core();
}

// Working space for the length of one instruction. Each area holds any tile, widened to 8-byte elements.
enum class Area : uint8_t { First, Second, Third, Result, Conversion, Transposition };
uint8_t* scratch(Area area);

// "add.cpp:12"
std::string position(const CallSite& site);
const char* location_name(TileType location);
std::string a_tile(TileType location);  // Such as "an Acc tile".
const char* pipe_name(int pipe);
const char* subcore_name(int subcore);

[[noreturn]] void vfail(const Instruction& instruction, fmt::string_view problem, fmt::format_args values);

// Throws RunError with the position and name of the instruction, then `problem`. It copies the values, and is
// not inlined, so that its callers keep theirs in registers.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Instruction& instruction,
                                                 fmt::format_string<Values...> problem, Values... values) {
  vfail(instruction, problem, fmt::make_format_args(values...));
}

}  // namespace tilestitch::tiles
