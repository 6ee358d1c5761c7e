// The driver's part in windows: reserved addresses, the physical memory that is mapped there, and peer
// access.
#include <sys/mman.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "log.h"
#include "npu/npu.h"
#include "npu/physical_memory.h"

namespace tilestitch::emulator {
namespace {

// A reservation starts at one of this many granules of a larger range, all the rest of which faults.
constexpr uint64_t kPlaces = 64;
constexpr uint64_t kSlackBytes = (kPlaces + 2) * kGranuleBytes;
constexpr int kUnbacked = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

struct Reservation {
  uint64_t size;
  void* range;
};

struct Mapping {
  uint64_t size;
  std::shared_ptr<PhysicalMemory> memory;
  bool is_accessible = false;
};

std::mutex mappings_mutex;  // Streams look them up. The rest is for the control thread alone.
std::map<uint64_t, std::shared_ptr<PhysicalMemory>> handles;  // By the host's numbers for them.
std::map<uint64_t, Reservation> reservations;                 // By their addresses, as are the mappings.
std::map<uint64_t, Mapping> mappings;
std::map<uint64_t, bool> peers;  // Whether the host has been told that access to that chip is on its way.
std::atomic<int> mapped_peers = 0;

template <class Ranges>
auto holder_of(Ranges& ranges, uint64_t address, uint64_t size) {
  auto holder = ranges.upper_bound(address);
  if (holder == ranges.begin()) return ranges.end();
  --holder;
  const uint64_t offset = address - holder->first;
  return offset < holder->second.size && size <= holder->second.size - offset ? holder : ranges.end();
}

std::map<uint64_t, Mapping> mappings_in(uint64_t address, uint64_t size) {
  return {mappings.lower_bound(address), mappings.lower_bound(address + size)};
}

uint64_t keep(PhysicalMemory memory) {
  static uint64_t last_number = 0;
  handles[++last_number] = std::make_shared<PhysicalMemory>(std::move(memory));
  return last_number;
}

const std::shared_ptr<PhysicalMemory>& memory_of(uint64_t number) {
  const auto found = handles.find(number);
  require(found != handles.end(), cann::kInvalidHandle, "the memory has been freed");
  return found->second;
}

// A recent driver enables peer access by itself here. An older one does not.
uint64_t import_memory(uint64_t token, cann::ShareKind kind, pid_t importer, uint64_t chip) {
  PhysicalMemory memory = PhysicalMemory::from_token(token, kind, importer);
  const auto peer = peers.find(memory.chip());
  const bool is_reachable = memory.chip() == chip || (peer != peers.end() && peer->second);
  require(kind == cann::ShareKind::Fabric || is_reachable, cann::kDriverError,
          "this device has no peer access to the exporter's");
  return keep(std::move(memory));
}

void allow_importers(uint64_t token, cann::ShareKind kind, std::string_view bytes) {
  std::vector<pid_t> importers(bytes.size() / sizeof(pid_t));
  bytes.copy(reinterpret_cast<char*>(importers.data()), bytes.size());
  for (const auto& [number, memory] : handles) {
    if (memory->was_shared_as(token, kind)) return memory->allow(importers);
  }
  throw Refusal{cann::kInvalidParameter, "this device has exported no such handle"};
}

// The place depends on the chip, so that ranks differ, and on a square, so that there is no stride.
uint64_t reserve(uint64_t size, uint64_t chip) {
  static uint64_t count = 0;
  void* const range = mmap(nullptr, size + kSlackBytes, PROT_NONE, kUnbacked, -1, 0);
  require(range != MAP_FAILED, cann::kOutOfMemory, "the emulator's host is out of addresses");
  ++count;
  uint64_t granule = reinterpret_cast<uint64_t>(range) / kGranuleBytes + 2;
  granule += (chip + count * count - granule) % kPlaces;
  reservations[granule * kGranuleBytes] = {size, range};
  return granule * kGranuleBytes;
}

void release(uint64_t address) {
  const auto found = reservations.find(address);
  require_valid(found != reservations.end(), "the address is not from aclrtReserveMemAddress");
  const auto [size, range] = found->second;
  require_valid(mappings_in(address, size).empty(), "memory is still mapped there");
  munmap(range, size + kSlackBytes);
  reservations.erase(found);
}

void map(uint64_t address, uint64_t size, const std::shared_ptr<PhysicalMemory>& memory) {
  require_valid(size == memory->size(), "the size is not that of the physical memory");
  const auto reservation = holder_of(reservations, address, size);
  require_valid(reservation != reservations.end() && address % kGranuleBytes == 0,
                "the range is not whole granules of one reservation");
  for (const auto& [start, other] : mappings_in(reservation->first, reservation->second.size)) {
    require_valid(start + other.size <= address || address + size <= start, "memory is mapped there already");
    require_valid(
        other.memory->chip() == memory->chip() && other.memory->is_imported() == memory->is_imported(),
        "a reservation cannot hold the memory of two devices, or own and imported memory");
  }
  void* const start = reinterpret_cast<void*>(address);
  require(mmap(start, size, PROT_NONE, MAP_SHARED | MAP_FIXED, memory->file(), 0) == start,
          cann::kOutOfMemory, "the emulator's host cannot map the memory");
  mappings[address] = {size, memory};
  if (memory->is_imported()) ++mapped_peers;
}

void unmap(uint64_t address) {
  const auto found = mappings.find(address);
  require_valid(found != mappings.end(), "no mapping starts at the address");
  void* const start = reinterpret_cast<void*>(address);
  require(mmap(start, found->second.size, PROT_NONE, kUnbacked | MAP_FIXED, -1, 0) == start,
          cann::kOutOfMemory, "the emulator's host cannot unmap the memory");
  if (found->second.memory->is_imported()) --mapped_peers;
  mappings.erase(found);
}

void set_access(uint64_t address, uint64_t size, bool is_accessible) {
  const auto found = mappings.find(address);
  require_valid(found != mappings.end() && found->second.size == size,
                "the address and the size are not those of a mapping");
  require(mprotect(reinterpret_cast<void*>(address), size,
                   is_accessible ? PROT_READ | PROT_WRITE : PROT_NONE) == 0,
          cann::kOutOfMemory, "the emulator's host cannot protect the memory");
  found->second.is_accessible = is_accessible;
}

// Access takes a moment to come on: here, until the host has asked about it once.
bool poll_peer(uint64_t chip) {
  const auto peer = peers.find(chip);
  return peer != peers.end() && std::exchange(peer->second, true);
}

}  // namespace

uint64_t answer_window_request(const Message& message) {
  const std::lock_guard lock(mappings_mutex);
  const auto [first, second, third, fourth] = message.values;
  const auto kind = static_cast<cann::ShareKind>(second);
  switch (static_cast<WindowRequest>(message.bytes.at(0))) {
    case WindowRequest::Create:
      return keep(PhysicalMemory::create(first, second));
    case WindowRequest::Export:
      return memory_of(first)->share(kind, fourth != 0, static_cast<pid_t>(third));
    case WindowRequest::Import:
      return import_memory(first, kind, static_cast<pid_t>(third), fourth);
    case WindowRequest::Reserve:
      return reserve(first, second);
    case WindowRequest::PollPeer:
      return poll_peer(first) ? 1 : 0;
    case WindowRequest::Allow:
      allow_importers(first, kind, std::string_view(message.bytes).substr(1));
      break;
    case WindowRequest::Free:
      handles.erase(first);
      break;
    case WindowRequest::Release:
      release(first);
      break;
    case WindowRequest::Map:
      map(first, second, memory_of(third));
      break;
    case WindowRequest::Unmap:
      unmap(first);
      break;
    case WindowRequest::SetAccess:
      set_access(first, second, third != 0);
      break;
    case WindowRequest::EnablePeer:
      require(peers.emplace(first, false).second, cann::kDriverError, "peer access is enabled already");
      break;
  }
  return 0;
}

bool is_in_window(uint64_t address, uint64_t size) {
  const std::lock_guard lock(mappings_mutex);
  const auto holder = holder_of(mappings, address, size);
  return holder != mappings.end() && holder->second.is_accessible;
}

bool has_mapped_peer() {
  return mapped_peers > 0;
}

void log_leaked_windows() {
  const auto log = [](const char* what, uint64_t size) {
    log_line(std::string("leaked ") + what + " of " + std::to_string(size) + " bytes");
  };
  for (const auto& [address, mapping] : mappings) log("a mapping", mapping.size);
  for (const auto& [address, reservation] : reservations) log("a reservation", reservation.size);
  for (const auto& [number, memory] : handles) log("physical memory", memory->size());
}

}  // namespace tilestitch::emulator
