// Outputs and scratch, cut from chunks that the host allocates when they are first needed. A run like an
// earlier one finds the memory that it needs here.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "ascend/aicpu/host_link.h"
#include "schedule/cores.h"

namespace tilestitch::ascend {

class Heap final : public schedule::Memory {
 public:
  explicit Heap(const HostLink& host) : host_(host) {}

  void* allocate(size_t bytes, bool zeroed) override;
  void release(void* address, size_t bytes) override;
  void refresh(const void* address, size_t bytes) override { ascend::refresh(address, bytes); }

  // At the end of a run. If it had to ask for memory, the chunks that it had no use for are the host's to
  // free.
  std::vector<uint64_t> give_up_unused();

 private:
  struct Chunk {
    uint64_t size;
    uint64_t last_used;  // A run's number.
  };

  bool grow(uint64_t size);
  void add_gap(uint64_t address, uint64_t size);
  uint64_t remove_gap(uint64_t address);

  const HostLink& host_;
  std::map<uint64_t, Chunk> chunks_;  // By address, as are the gaps. No gap spans two chunks.
  std::map<uint64_t, uint64_t> gaps_;
  std::set<std::pair<uint64_t, uint64_t>> gaps_by_size_;
  uint64_t last_grown_ = 0;  // A run's number.
};

}  // namespace tilestitch::ascend
