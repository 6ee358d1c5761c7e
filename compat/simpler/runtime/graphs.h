// rt_submit_graph, on the machinery of g.call.
#pragma once

#include "draft.h"

namespace tilestitch::simpler {

class Graphs {
 public:
  Graphs(Context& context, Scopes& scopes, Draft& draft)
      : context_(context), scopes_(scopes), draft_(draft) {}

  // From outside, a graph is one task. So a marker with all its tensors stands on either side of it.
  PTO2TaskId submit(const GraphBody& body, const TaskArgs& args, Site site) {
    if (!draft_.start(args, site)) return PTO2TaskId::invalid();
    const std::vector<Use> boundary = draft_.uses;
    bool needs_edges = !draft_.after.empty() || context_.check.has_value();
    for (const Use& use : boundary) {
      if (use.is_new()) {
        context_.fatal.invalid(site, "rt_submit_graph takes no TensorCreateInfo; use alloc_tensors first");
        return PTO2TaskId::invalid();
      }
      needs_edges |= !use.is_ordered;
    }
    OpenGraph graph{submit_marker().raw, needs_edges, {}};

    OpenGraph* const outer = std::exchange(context_.graph, &graph);
    if (needs_edges) {
      scopes_.run(body, site);  // A recording cannot hold explicit edges.
    } else {
      run_or_replay(body, describe(body, args, boundary), site);
    }
    context_.graph = outer;
    if (context_.fatal.is_set()) return PTO2TaskId::invalid();

    draft_.start(site);
    draft_.uses = boundary;
    draft_.after = std::move(graph.tasks);
    return submit_marker();
  }

 private:
  using Key = std::vector<detail::CallArgument>;

  PTO2TaskId submit_marker() { return draft_.submit({}, Step::Kind::Marker, "graph"); }

  // All that the function can see of its arguments. The runtime replays it only if this is as before.
  static Key describe(const GraphBody& body, const TaskArgs& args, const std::vector<Use>& boundary) {
    Key key;
    const auto add_number = [&key](uint64_t value) {
      key.push_back({nullptr, {}, detail::Number::of(value)});
    };
    add_number(boundary.size());
    for (const Use& use : boundary) {
      key.push_back({&use.view, {}, {}});
      add_number(to_u64(use.tag));
      add_number(to_u64(use.tensor->dtype));
      add_number(use.tensor->start_offset);
      add_number(use.tensor->buffer.size);
    }
    std::for_each_n(args.scalars(), args.scalar_count(), add_number);
    std::for_each_n(body.config, body.config_count, add_number);
    return key;
  }

  void run_or_replay(const GraphBody& body, const Key& key, Site site) {
    auto bound = [&] { scopes_.run(body, site); };
    const auto run = [](void* closure) { (*static_cast<decltype(bound)*>(closure))(); };
    context_.host.call_body(
        {nullptr, body.function, key.data(), static_cast<uint32_t>(key.size()), run, &bound});
  }

  Context& context_;
  Scopes& scopes_;
  Draft& draft_;
};

}  // namespace tilestitch::simpler
