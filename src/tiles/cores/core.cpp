#include "tiles/cores/core.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include <tilestitch/error.h>

#include "device/estimate.h"

namespace tilestitch::tiles {

constinit thread_local Core* running_core = nullptr;
constinit thread_local RuntimeDepth runtime_depth = 1;

namespace {

// The odd size keeps the areas from competing for the same sets of the cache.
constexpr size_t kAreaBytes = 8 * address_limit(TileType::Vec) + (64 << 10) + 640;

thread_local Core own_core;
thread_local Reservation areas((static_cast<size_t>(Area::Transposition) + 1) * kAreaBytes);

[[gnu::noinline]] void probe_stack() {
  constexpr int kPageBytes = 4096;
  [[maybe_unused]] volatile char room[8 * kPageBytes];
  for (int at = sizeof room - 1; at >= 0; at -= kPageBytes) room[at] = 0;
}

}  // namespace

DepthScope enter_runtime() {
  if (runtime_depth.load(std::memory_order_relaxed) == 0) probe_stack();
  return DepthScope::runtime(runtime_depth);
}

Reservation::~Reservation() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

uint8_t* Reservation::reserve() {
  void* data =
      mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) {
    throw RunError(
        fmt::format("cannot reserve {} MiB for a simulated core: {}", bytes_ >> 20, std::strerror(errno)),
        ErrorCode::OutOfMemory);
  }
  return data_ = static_cast<uint8_t*>(data);
}

Core& Core::holder(const TileView& tile) {
  for (Core* const other : neighbours) {
    if (other != nullptr && static_cast<uint64_t>(other->offset(tile)) < kBufferBytes) return *other;
  }
  return *this;
}

uint64_t Core::as_offset(uint64_t address) {
  if (address < address_limit(TileType::Vec)) return address;
  const uint64_t base = reinterpret_cast<uintptr_t>(memory_.data());
  // Kernels keep addresses in 32 bits too, which is enough on the device.
  const uint64_t distance = address >> 32 == 0 ? static_cast<uint32_t>(address - base) : address - base;
  return distance < kLocations * kBufferBytes ? distance % kBufferBytes : address;
}

Core& thread_core() {
  running_core = &own_core;
  return own_core;
}

uint8_t* scratch(Area area) {
  return areas.data() + static_cast<size_t>(area) * kAreaBytes;
}

const char* location_name(TileType location) {
  return device::kBufferNames[static_cast<int>(location)];
}

std::string a_tile(TileType location) {
  return fmt::format("{} {} tile", location == TileType::Acc ? "an" : "a", location_name(location));
}

const char* pipe_name(int pipe) {
  return device::kPipeNames[pipe & 7];
}

const char* subcore_name(int subcore) {
  constexpr const char* kNames[kSubcores] = {"the cube core", "vector core 0", "vector core 1"};
  return kNames[subcore];
}

void vfail(const Instruction& instruction, fmt::string_view problem, fmt::format_args values) {
  throw RunError(
      fmt::format("{}: {} {}", position(instruction.site), instruction.name, fmt::vformat(problem, values)));
}

}  // namespace tilestitch::tiles
