// The host's memory: results on any device, and scratch on the CPU.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#include <tilestitch/error.h>

#include "schedule/cores.h"

namespace tilestitch::device {

// It has no state of its own, so any instance may release what another allocated.
class HostMemory final : public schedule::Memory {
 public:
  // Up to here malloc keeps what was freed, so the next run's results need no fresh pages from the kernel.
  static constexpr size_t kMappedBytes = size_t{32} << 20;

  void* allocate(size_t bytes, bool zeroed) override {
    // Linux promises more memory than it has and kills the process later. An error now is better.
    if (bytes > kPhysicalBytes) return nullptr;
    void* address = nullptr;
    if (in_use_.fetch_add(bytes, std::memory_order_relaxed) + bytes <= kPhysicalBytes) {
      address = bytes < kMappedBytes ? from_heap(bytes, zeroed) : from_pages(bytes);
    }
    if (address == nullptr) in_use_.fetch_sub(bytes, std::memory_order_relaxed);
    return address;
  }

  void release(void* address, size_t bytes) override {
    if (bytes < kMappedBytes) {
      std::free(static_cast<void**>(address)[-1]);
    } else {
      munmap(address, whole_huge_pages(bytes));
    }
    in_use_.fetch_sub(bytes, std::memory_order_relaxed);
  }

  // Any whole pages of a block of kMappedBytes, if all of them go this way.
  static void release_pages(void* address, size_t bytes) {
    munmap(address, bytes);
    in_use_.fetch_sub(bytes, std::memory_order_relaxed);
  }

  // Takes over what allocate() gave.
  static std::shared_ptr<void> own(void* address, size_t bytes) {
    return {address, [bytes](void* memory) { HostMemory().release(memory, bytes); }};
  }

  static std::shared_ptr<void> allocate_tensor(size_t bytes) {
    if (void* address = HostMemory().allocate(bytes, /*zeroed=*/false)) return own(address, bytes);
    throw RunError("out of memory: " + std::to_string(bytes) + " bytes asked for, for a tensor",
                   ErrorCode::OutOfMemory);
  }

 private:
  static constexpr size_t kLineBytes = 64;
  static constexpr size_t kHugePageBytes = size_t{2} << 20;

  static size_t whole_huge_pages(size_t bytes) {
    return (bytes + kHugePageBytes - 1) & ~(kHugePageBytes - 1);
  }

  // aligned_alloc is several times slower than malloc, and cannot zero lazily.
  static void* from_heap(size_t bytes, bool zeroed) {
    void* block = zeroed ? std::calloc(bytes + kLineBytes, 1) : std::malloc(bytes + kLineBytes);
    if (block == nullptr) return nullptr;
    auto* aligned =
        reinterpret_cast<void**>((reinterpret_cast<uintptr_t>(block) + kLineBytes) & ~(kLineBytes - 1));
    if (bytes >= 2 * kHugePageBytes) {
      const size_t first = whole_huge_pages(reinterpret_cast<size_t>(block));
      madvise(reinterpret_cast<void*>(first), reinterpret_cast<size_t>(block) + bytes - first, MADV_HUGEPAGE);
    }
    aligned[-1] = block;
    return aligned;
  }

  // Huge pages spare the kernels most of their page faults and TLB misses.
  static void* from_pages(size_t bytes) {
    const size_t size = whole_huge_pages(bytes);
    void* mapped =
        mmap(nullptr, size + kHugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    const size_t before =
        whole_huge_pages(reinterpret_cast<size_t>(mapped)) - reinterpret_cast<size_t>(mapped);
    char* aligned = static_cast<char*>(mapped) + before;
    if (before > 0) munmap(mapped, before);
    munmap(aligned + size, kHugePageBytes - before);
    madvise(aligned, size, MADV_HUGEPAGE);
    return aligned;
  }

  static inline const auto kPhysicalBytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * getpagesize());
  static inline std::atomic<size_t> in_use_{0};
};

}  // namespace tilestitch::device
