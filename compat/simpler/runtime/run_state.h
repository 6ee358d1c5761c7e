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

// It owns the tensors that are allocated in it.
struct OpenScope {
  size_t first_allocation;
  bool manual;
};

struct RunState {
  RunState(detail::RuntimeApi& runtime, Invocation& invocation)
      : runtime(runtime), invocation(invocation), storages(runtime, invocation.blocks) {
    if (invocation.check) check.emplace();
  }

  bool in_manual_scope() const { return !scopes.empty() && scopes.back().manual; }

  void begin_scope(bool manual, Site site) {
    if (in_manual_scope() && !manual)
      report_invalid(site, "an automatic scope cannot be inside a manual one");
    scopes.push_back({storages.allocations(), manual});
  }

  void end_scope(Site site) {
    if (scopes.empty()) return report_invalid(site, "rt_scope_end: no scope is open");
    const size_t kept = scopes.back().first_allocation;
    for (size_t i = kept; check && i < storages.allocations(); ++i) check->forget(storages.allocation(i));
    storages.release_to(kept);
    scopes.pop_back();
  }

  // A graph's function has an automatic scope of its own, even inside a manual one.
  void run_in_scope(const GraphBody& body, Site site) {
    const size_t depth = scopes.size();
    scopes.push_back({storages.allocations(), /*manual=*/false});
    body.run(body.closure);
    while (scopes.size() > depth) end_scope(site);
  }

  detail::RuntimeApi& runtime;
  Invocation& invocation;
  StorageTable storages;
  std::optional<OrderCheck> check;
  std::vector<OpenScope> scopes;
  OpenGraph* graph = nullptr;  // The innermost.
};

}  // namespace tilestitch::simpler
