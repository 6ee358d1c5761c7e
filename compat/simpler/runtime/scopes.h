// The open scopes. Each owns the tensors that are allocated in it.
#pragma once

#include "run_state.h"

namespace tilestitch::simpler {

class Scopes {
 public:
  explicit Scopes(RunState& run) : run_(run) {}

  bool is_manual() const { return !open_.empty() && open_.back().manual; }

  void begin(bool manual, Site site) {
    if (is_manual() && !manual) report_invalid(site, "an automatic scope cannot be inside a manual one");
    open_.push_back({run_.storages.allocations(), manual});
  }

  void end(Site site) {
    if (open_.empty()) return report_invalid(site, "rt_scope_end: no scope is open");
    StorageTable& storages = run_.storages;
    const size_t kept = open_.back().allocations;
    if (run_.check) {
      for (size_t i = kept; i < storages.allocations(); ++i) run_.check->forget(storages.allocation(i));
    }
    storages.release_to(kept);
    open_.pop_back();
  }

  // A graph's function has an automatic scope of its own, even inside a manual one.
  void run(const GraphBody& body, Site site) {
    const size_t depth = open_.size();
    open_.push_back({run_.storages.allocations(), /*manual=*/false});
    body.run(body.closure);
    while (open_.size() > depth) end(site);
  }

 private:
  struct Scope {
    size_t allocations;  // Those made before it.
    bool manual;
  };

  RunState& run_;
  std::vector<Scope> open_;
};

}  // namespace tilestitch::simpler
