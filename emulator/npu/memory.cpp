#include "npu/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>

#include "channel.h"

namespace tilestitch::emulator {
namespace {

// New memory holds junk, as on a device. Filling all of a large block would make it cost real memory.
constexpr uint64_t kMostJunkBytes = 4 << 20;
constexpr int kJunk = 0xCD;

std::map<uint64_t, uint64_t> mapped_bytes;  // Used by the control thread alone.

}  // namespace

uint64_t allocate_memory(uint64_t size) {
  const uint64_t page = getpagesize();
  const uint64_t usable = (size + page - 1) / page * page;
  void* memory = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(memory != MAP_FAILED, cann::kOutOfMemory, "the emulator's host is out of memory");
  mprotect(static_cast<char*>(memory) + usable, page, PROT_NONE);
  std::memset(memory, kJunk, std::min(usable, kMostJunkBytes));
  const auto address = reinterpret_cast<uint64_t>(memory);
  mapped_bytes[address] = usable + page;
  return address;
}

uint64_t free_memory(uint64_t address) {
  const uint64_t size = mapped_bytes.extract(address).mapped();
  munmap(reinterpret_cast<void*>(address), size);
  return size;
}

void write_memory(uint64_t address, std::string_view bytes) {
  bytes.copy(reinterpret_cast<char*>(address), bytes.size());
}

std::string read_memory(uint64_t address, uint64_t size) {
  return {reinterpret_cast<const char*>(address), size};
}

}  // namespace tilestitch::emulator
