// rt_submit_graph, captured and replayed as g.call is.
#pragma once

#include "task_builder.h"

namespace tilestitch::simpler {

class Graphs {
 public:
  Graphs(RunState& run, Scopes& scopes, TaskBuilder& builder)
      : run_(run), scopes_(scopes), builder_(builder) {}

  // From outside, a graph is one task. So an empty task with all its tensors goes before and after it.
  PTO2TaskId submit(const GraphBody& body, const TaskArgs& args, Site site) {
    if (!builder_.start(args, site)) return PTO2TaskId::invalid();
    const std::vector<TensorUse> boundary = builder_.uses;
    bool needs_edges = !builder_.after.empty() || run_.check.has_value();
    for (const TensorUse& use : boundary) {
      if (use.is_new()) {
        report_invalid(site, "rt_submit_graph takes no TensorCreateInfo; use alloc_tensors first");
        return PTO2TaskId::invalid();
      }
      needs_edges |= !use.is_ordered;
    }
    OpenGraph graph{submit_marker().raw, needs_edges, {}};

    OpenGraph* const outer = std::exchange(run_.graph, &graph);
    if (needs_edges) {
      scopes_.run(body, site);  // A captured graph cannot hold explicit edges.
    } else {
      run_or_replay(body, describe(body, args, boundary), site);
    }
    run_.graph = outer;
    if (is_fatal()) return PTO2TaskId::invalid();

    builder_.start(site);
    builder_.uses = boundary;
    builder_.after = std::move(graph.tasks);
    return submit_marker();
  }

 private:
  using Key = std::vector<detail::CallArgument>;

  PTO2TaskId submit_marker() { return builder_.submit({}, Action::Kind::Marker, "graph").task_id(); }

  // All that the function can see of its arguments. The runtime replays it only if this is as before.
  static Key describe(const GraphBody& body, const TaskArgs& args, const std::vector<TensorUse>& boundary) {
    Key key;
    const auto add_number = [&key](uint64_t value) {
      key.push_back({nullptr, {}, detail::Number::of(value)});
    };
    add_number(boundary.size());
    for (const TensorUse& use : boundary) {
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
    run_.runtime.call_body(
        {nullptr, body.function, key.data(), static_cast<uint32_t>(key.size()), run, &bound});
  }

  RunState& run_;
  Scopes& scopes_;
  TaskBuilder& builder_;
};

}  // namespace tilestitch::simpler
