// The device memory of Worker.malloc and of windows, which callers know only by address. Any thread may use
// it.
#pragma once

#include <mutex>

#include <tilestitch/detail/front_end.h>

#include "runtime/invocation.h"

namespace tilestitch::simpler {

// Its misuse throws std::invalid_argument, which is Python's ValueError, as in simpler.
class DeviceHeap {
 public:
  explicit DeviceHeap(Device device) : device_(std::move(device)) {}

  const Device& device() const { return device_; }

  uint64_t allocate(int64_t bytes) {
    if (bytes <= 0) throw std::invalid_argument("malloc takes a size above 0, not " + std::to_string(bytes));
    const std::vector<uint8_t> zeros(static_cast<size_t>(bytes));
    return adopt(device_.tensor(Array(zeros.data(), {bytes})));
  }

  // Keeps a tensor of bytes, and gives its address.
  uint64_t adopt(const Array& block) {
    const std::lock_guard lock(mutex_);
    return blocks_.emplace(reinterpret_cast<uint64_t>(block.address()), block).first->first;
  }

  bool forget(uint64_t address) {
    const std::lock_guard lock(mutex_);
    return blocks_.erase(address) > 0;
  }

  void free(uint64_t address) {
    if (!forget(address))
      throw std::invalid_argument("the address given to free did not come from malloc, or has been freed");
  }

  // The block that holds all these bytes.
  Array find(uint64_t address, uint64_t bytes) const {
    const std::lock_guard lock(mutex_);
    if (const auto next = blocks_.upper_bound(address); next != blocks_.begin()) {
      const auto& [start, block] = *std::prev(next);
      const auto size = static_cast<uint64_t>(block.size());
      if (bytes <= size && address - start <= size - bytes) return block;
    }
    throw std::invalid_argument(std::to_string(bytes) + " bytes are not within one live buffer from malloc");
  }

  std::vector<PTOBufferHandle> blocks() const {
    const std::lock_guard lock(mutex_);
    std::vector<PTOBufferHandle> list;
    list.reserve(blocks_.size());
    for (const auto& [start, block] : blocks_) list.push_back({start, static_cast<uint64_t>(block.size())});
    return list;
  }

  uint64_t committed() const {
    uint64_t bytes = 0;
    for (const PTOBufferHandle& block : blocks()) bytes += block.size;
    return bytes;
  }

 private:
  const Device device_;
  mutable std::mutex mutex_;
  std::map<uint64_t, Array> blocks_;
};

}  // namespace tilestitch::simpler
