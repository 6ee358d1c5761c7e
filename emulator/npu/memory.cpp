// The device's memory: mappings of this process alone, each followed by a page that faults.
#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "npu/npu.h"

namespace tilestitch::emulator {
namespace {

const uint64_t kPageBytes = getpagesize();

std::mutex starts_mutex;
std::map<uint64_t, uint64_t> starts;  // Of the allocations, by their ends.

}  // namespace

uint64_t allocate_memory(uint64_t size) {
  const uint64_t usable = (size + kPageBytes - 1) / kPageBytes * kPageBytes;
  void* memory = mmap(nullptr, usable + kPageBytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(memory != MAP_FAILED, cann::kOutOfMemory, "the emulator's host is out of memory");
  mprotect(static_cast<char*>(memory) + usable, kPageBytes, PROT_NONE);
  std::memset(memory, kJunk, std::min(usable, kMostJunkBytes));
  const auto address = reinterpret_cast<uint64_t>(memory);
  const std::lock_guard lock(starts_mutex);
  starts[address + size] = address;
  return address;
}

void free_memory(uint64_t address, uint64_t size) {
  munmap(reinterpret_cast<void*>(address), size + kPageBytes);
  const std::lock_guard lock(starts_mutex);
  starts.erase(starts.upper_bound(address));
}

bool is_allocated(uint64_t address, uint64_t size) {
  if (is_in_window(address, size)) return true;
  const std::lock_guard lock(starts_mutex);
  const auto holder = starts.lower_bound(address + size);
  return holder != starts.end() && holder->second <= address;
}

void write_memory(uint64_t address, std::string_view bytes) {
  bytes.copy(reinterpret_cast<char*>(address), bytes.size());
}

void fill_memory(uint64_t address, uint64_t size, uint8_t byte) {
  void* const start = reinterpret_cast<void*>(address);
  // Pages that are taken out of a window's file read as zeros, and cost nothing until they are used.
  if (byte == 0 && size % kPageBytes == 0 && madvise(start, size, MADV_REMOVE) == 0) return;
  std::memset(start, byte, size);
}

std::string read_memory(uint64_t address, uint64_t size) {
  return {reinterpret_cast<const char*>(address), size};
}

}  // namespace tilestitch::emulator
