// The windows of g.symmetric, which the host makes when it is asked.
#pragma once

#include <tilestitch/error.h>

#include "ascend/aicpu/host_link.h"
#include "ranks/exchange/place.h"

namespace tilestitch::ascend {

static_assert(kMostGrantedWindows >= ranks::kMostRanks);

class HostWindows final : public ranks::WindowSource {
 public:
  HostWindows(const HostLink& host, size_t ranks) : host_(host), ranks_(ranks) {}

  // A host that fails abandons the run, and reports the cause itself.
  std::vector<uint64_t> open(uint64_t slot, uint64_t bytes) override {
    if (host_.ask_for_memory(bytes, slot).address == 0)
      throw RunError("the run was stopped", ErrorCode::Interrupted);
    const uint64_t* const addresses = host_.board().granted_windows;
    refresh(addresses, ranks_ * sizeof *addresses);
    return {addresses, addresses + ranks_};
  }

  void close(uint64_t slot) override { host_.ask_for_memory(0, slot); }

 private:
  const HostLink& host_;
  const size_t ranks_;
};

}  // namespace tilestitch::ascend
