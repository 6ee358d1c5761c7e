// One chip's part in a domain: its window, its mappings of the peers' windows, and its CommContext.
#pragma once

#include <platform_comm/comm_context.h>

#include "device_heap.h"

namespace tilestitch::simpler {

// All members admit each other's handles before any connects. The heap, which must outlive it, holds the
// window for as long as this lives, so that tasks and copies find it.
class DomainMember {
 public:
  DomainMember(DeviceHeap& heap, uint64_t bytes, bool is_sim)
      : heap_(heap), window_(heap.device(), bytes), is_sim_(is_sim) {
    context_.winSize = is_sim ? bytes : static_cast<uint64_t>(window_.memory().size());
    base_ = heap_.adopt(window_.memory());
  }
  DomainMember(const DomainMember&) = delete;
  DomainMember& operator=(const DomainMember&) = delete;
  ~DomainMember() { heap_.forget(base_); }

  uint64_t base() const { return base_; }
  std::string handle() const { return window_.handle(); }
  void admit(const std::string& handle) const { window_.admit(handle); }

  // The handles are in the order of the ranks. Gives the address of the CommContext.
  uint64_t connect(uint32_t rank, const std::vector<std::string>& handles) {
    if (handles.size() > COMM_MAX_RANK_NUM)
      throw std::invalid_argument("a domain has at most " + std::to_string(COMM_MAX_RANK_NUM) + " workers");
    context_.rankId = rank;
    context_.rankNum = static_cast<uint32_t>(handles.size());
    for (uint32_t peer = 0; peer < context_.rankNum; ++peer) {
      context_.windowsIn[peer] = peer == rank ? base_ : window_.map(handles[peer]);
      if (is_sim_) context_.windowsOut[peer] = context_.windowsIn[peer];
    }
    on_device_ = heap_.device().tensor(Array(&context_, Element::UInt8, {int64_t{sizeof context_}}));
    return reinterpret_cast<uint64_t>(on_device_->address());
  }

 private:
  DeviceHeap& heap_;
  const detail::SharedWindow window_;
  const bool is_sim_;
  uint64_t base_ = 0;
  CommContext context_{};
  std::optional<Array> on_device_;
};

}  // namespace tilestitch::simpler
