// The open scopes. Each owns the tensors that are allocated in it.
#pragma once

#include "context.h"

namespace tilestitch::simpler {

class Scopes {
 public:
  explicit Scopes(Context& context) : context_(context) {}

  bool is_manual() const { return !open_.empty() && open_.back().manual; }

  void begin(bool manual, Site site) {
    if (is_manual() && !manual)
      context_.fatal.invalid(site, "an automatic scope cannot be inside a manual one");
    open_.push_back({context_.memories.allocations(), manual});
  }

  void end(Site site) {
    if (open_.empty()) return context_.fatal.invalid(site, "rt_scope_end: no scope is open");
    Memories& memories = context_.memories;
    const size_t kept = open_.back().allocations;
    if (context_.check) {
      for (size_t i = kept; i < memories.allocations(); ++i) context_.check->forget(memories.allocation(i));
    }
    memories.release_to(kept);
    open_.pop_back();
  }

  // A graph's function has an automatic scope of its own, even inside a manual one.
  void run(const GraphBody& body, Site site) {
    const size_t depth = open_.size();
    open_.push_back({context_.memories.allocations(), /*manual=*/false});
    body.run(body.closure);
    while (open_.size() > depth) end(site);
  }

 private:
  struct Scope {
    size_t allocations;  // Those made before it.
    bool manual;
  };

  Context& context_;
  std::vector<Scope> open_;
};

}  // namespace tilestitch::simpler
