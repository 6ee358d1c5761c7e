#include "show/json.h"
#include "show/show.h"

namespace tilestitch::show {

std::string graph_json(const RunView& run) {
  using run::RunTrace;
  const RunTrace& trace = run.trace;
  std::string text = R"({"version": 1, "tasks": [)";
  for (size_t node = 0; node < trace.nodes.size(); ++node) {
    const RunTrace::Node& task = trace.nodes[node];
    const Json record = {{"id", run.id_of(node)},
                         {"kernel", task.kernel == RunTrace::kNone ? Json() : Json(trace.names[task.kernel])},
                         {"blocks", task.blocks},
                         {"site", run.site_of(node)}};
    append_record(text, with_origin(record, run.origin_of(node)));
  }
  text += "\n], \"edges\": [";
  for (size_t node = 0; node < trace.nodes.size(); ++node) {
    for (const RunTrace::Edge& edge : run.edges_into(node)) {
      const RunView::Dependency dependency = run.dependency_of(node, edge);
      append_record(text, {{"from", run.id_of(edge.from)},
                           {"to", run.id_of(node)},
                           {"reason", dependency.reason},
                           {"tensor", dependency.tensor == nullptr ? Json() : Json(*dependency.tensor)},
                           {"region", dependency.tensor == nullptr ? Json() : Json(dependency.region)}});
    }
  }
  return text + "\n]}\n";
}

}  // namespace tilestitch::show
