// What the parts of one run share. Only the thread that entered the orchestration touches it.
#pragma once

#include <optional>

#include "fatal.h"
#include "memories.h"
#include "order_check.h"

namespace tilestitch::simpler {

// A graph whose function is running.
struct OpenGraph {
  detail::TaskId start;
  bool needs_edges;  // Its tasks' tensors would not order them after `start`.
  std::vector<detail::TaskId> tasks;
};

struct Context {
  Context(detail::RuntimeApi& host, Call& call) : host(host), call(call), memories(host, call) {
    if (call.check != 0) check.emplace();
  }

  // A CPU device has no limit, so it gives the figure of simpler's simulator.
  int32_t clusters() const {
    constexpr int32_t kSimulatedClusters = 8;
    return host.clusters() > 0 ? host.clusters() : kSimulatedClusters;
  }

  detail::RuntimeApi& host;
  Call& call;
  Fatal fatal;
  Memories memories;
  std::optional<OrderCheck> check;
  OpenGraph* graph = nullptr;  // The innermost.
};

}  // namespace tilestitch::simpler
