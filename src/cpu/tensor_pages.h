// Memory for the tensors that stay on the CPU device. A model has hundreds that are smaller than a huge page,
// and reads them all in each run. So they are laid end to end on huge pages, which spares it the TLB misses.
#pragma once

#include <mutex>
#include <utility>

#include "device/host_memory.h"

namespace tilestitch::cpu {

// Any thread may allocate. A tensor owns its pages, and any thread may free it at any time.
class TensorPages {
 public:
  TensorPages() = default;
  TensorPages(const TensorPages&) = delete;
  TensorPages& operator=(const TensorPages&) = delete;
  ~TensorPages() { release_rest(); }

  // Throws RunError.
  std::shared_ptr<void> allocate(size_t bytes) {
    const auto page = static_cast<size_t>(getpagesize());
    const bool is_middling = bytes >= kLeastBytes && bytes < Memory::kMappedBytes / 4;
    const size_t size = (bytes + page - 1) / page * page;
    if (!is_middling) return Memory::allocate_tensor(bytes);
    const std::lock_guard lock(mutex_);
    if (!make_room(size)) return Memory::allocate_tensor(bytes);
    rest_bytes_ -= size;
    char* const address = std::exchange(rest_, rest_ + size);
    return {address, [size](void* pages) { Memory::release_pages(pages, size); }};
  }

 private:
  using Memory = device::HostMemory;

  // From here on malloc too may give each block a mapping of its own.
  static constexpr size_t kLeastBytes = size_t{128} << 10;

  bool make_room(size_t bytes) {
    if (bytes <= rest_bytes_) return true;
    release_rest();
    rest_ = static_cast<char*>(Memory().allocate(Memory::kMappedBytes, /*zeroed=*/false));
    rest_bytes_ = rest_ != nullptr ? Memory::kMappedBytes : 0;
    return rest_ != nullptr;
  }

  void release_rest() const {
    if (rest_bytes_ > 0) Memory::release_pages(rest_, rest_bytes_);
  }

  std::mutex mutex_;
  char* rest_ = nullptr;  // What no tensor has taken of the latest mapping.
  size_t rest_bytes_ = 0;
};

}  // namespace tilestitch::cpu
