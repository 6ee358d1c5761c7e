// What the parts of one run share. Only the thread that entered the orchestration touches it.
#pragma once

#include "order_check.h"
#include "storage_table.h"

namespace tilestitch::simpler {

// A graph whose function is running.
struct OpenGraph {
  detail::TaskId start;
  bool needs_edges;  // Its tasks' tensors would not order them after `start`.
  std::vector<detail::TaskId> tasks;
};

struct RunState {
  RunState(detail::RuntimeApi& runtime, Invocation& invocation)
      : runtime(runtime), invocation(invocation), storages(runtime, invocation.blocks) {
    if (invocation.check) check.emplace();
  }

  detail::RuntimeApi& runtime;
  Invocation& invocation;
  StorageTable storages;
  std::optional<OrderCheck> check;
  OpenGraph* graph = nullptr;  // The innermost.
};

}  // namespace tilestitch::simpler
