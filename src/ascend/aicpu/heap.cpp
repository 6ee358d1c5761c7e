#include "ascend/aicpu/heap.h"

#include <algorithm>
#include <cstring>

namespace tilestitch::ascend {
namespace {

// The AICores' copy engines are fastest from this alignment on.
constexpr uint64_t kAlignment = 512;
// Each chunk costs a wait for the host, so they double in size between these.
constexpr uint64_t kSmallestChunk = uint64_t{2} << 20;
constexpr uint64_t kLargestChunk = uint64_t{256} << 20;
constexpr uint64_t kLargestAllocation = uint64_t{1} << 48;

uint64_t rounded(uint64_t bytes) {
  return (std::max<uint64_t>(bytes, 1) + kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

void* Heap::allocate(size_t bytes, bool zeroed) {
  if (bytes > kLargestAllocation) return nullptr;
  const uint64_t size = rounded(bytes);
  if (gaps_by_size_.lower_bound({size, 0}) == gaps_by_size_.end() && !grow(size)) return nullptr;
  const uint64_t address = gaps_by_size_.lower_bound({size, 0})->second;
  const uint64_t gap = remove_gap(address);
  if (gap > size) add_gap(address + size, gap - size);
  std::prev(chunks_.upper_bound(address))->second.last_used = host_.run();

  auto* memory = reinterpret_cast<void*>(address);
  if (zeroed) {
    std::memset(memory, 0, bytes);
    ascend::refresh(memory, bytes);
  }
  return memory;
}

void Heap::release(void* memory, size_t bytes) {
  auto begin = reinterpret_cast<uint64_t>(memory);
  uint64_t end = begin + rounded(bytes);
  if (gaps_.count(end) != 0 && chunks_.count(end) == 0) end += remove_gap(end);
  if (const auto after = gaps_.lower_bound(begin); after != gaps_.begin() && chunks_.count(begin) == 0) {
    const auto [address, size] = *std::prev(after);
    if (address + size == begin) begin -= remove_gap(address);
  }
  add_gap(begin, end - begin);
}

bool Heap::grow(uint64_t size) {
  uint64_t held = 0;
  for (const auto& [address, chunk] : chunks_) held += chunk.size;
  const uint64_t generous = std::max(size, std::clamp(held, kSmallestChunk, kLargestChunk));
  MemoryMessage grant = host_.ask_for_memory(generous);
  if (grant.address == 0 && generous > size) grant = host_.ask_for_memory(size);
  if (grant.address == 0) return false;
  chunks_[grant.address] = {grant.size, host_.run()};
  add_gap(grant.address, grant.size);
  last_grown_ = host_.run();
  return true;
}

std::vector<uint64_t> Heap::give_up_unused() {
  std::vector<uint64_t> unused;
  if (last_grown_ != host_.run()) return unused;
  for (const auto& [address, chunk] : chunks_) {
    if (chunk.last_used != host_.run() && gaps_by_size_.count({chunk.size, address}) != 0)
      unused.push_back(address);
  }
  for (const uint64_t address : unused) {
    remove_gap(address);
    chunks_.erase(address);
  }
  return unused;
}

void Heap::add_gap(uint64_t address, uint64_t size) {
  gaps_[address] = size;
  gaps_by_size_.emplace(size, address);
}

uint64_t Heap::remove_gap(uint64_t address) {
  const uint64_t size = gaps_.extract(address).mapped();
  gaps_by_size_.erase({size, address});
  return size;
}

}  // namespace tilestitch::ascend
