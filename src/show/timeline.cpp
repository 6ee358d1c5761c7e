#include "show/timeline.h"

#include <algorithm>

namespace tilestitch::show {

Timeline::Timeline(const RunView& run) : times_(run.trace.nodes.size()) {
  const run::RunTrace& trace = run.trace;
  for (const Slice& slice : trace.slices) {
    NodeTimes& times = times_[run.node_of(slice.task)];
    if (times.first == nullptr || slice.begin < times.first->begin) times.first = &slice;
    if (times.last == nullptr || slice.end > times.last->end) times.last = &slice;
  }
  for (size_t node = 0; node < times_.size(); ++node) {
    NodeTimes& times = times_[node];
    for (const run::RunTrace::Edge& edge : run.edges_into(node)) {
      const NodeTimes& before = times_[edge.from];
      if (times.path_predecessor == kNoNode || before.path_nanos > times.path_nanos) {
        times.path_nanos = before.path_nanos;
        times.path_predecessor = edge.from;
      }
      if (before.finisher == kNoNode) continue;
      if (times.finisher == kNoNode || last_slice(before.finisher)->end > last_slice(times.finisher)->end) {
        times.finisher = before.finisher;
      }
    }
    if (times.first == nullptr) continue;
    times.finisher = node;
    times.path_nanos += times.last->end - times.first->begin;
  }
}

std::vector<size_t> Timeline::critical_path() const {
  std::vector<size_t> path;
  if (times_.empty()) return path;
  size_t node = std::ranges::max_element(times_, {}, &NodeTimes::path_nanos) - times_.begin();
  for (; node != kNoNode; node = times_[node].path_predecessor) {
    if (times_[node].first != nullptr) path.push_back(node);
  }
  std::ranges::reverse(path);
  return path;
}

std::vector<Timeline::LabelSpan> Timeline::label_spans(const RunView& run) const {
  std::vector<LabelSpan> spans;
  std::vector<size_t> open;  // Of the last task's label and those around it, the outermost first.
  for (size_t node = 0; node < times_.size(); ++node) {
    const NodeTimes& times = times_[node];
    if (times.first == nullptr) continue;
    const int32_t name = run.trace.nodes[node].label;
    const std::string_view label = name == run::RunTrace::kNone ? std::string_view() : run.trace.names[name];
    size_t depth = 0;
    for (size_t end = 0; end < label.size(); ++depth) {
      end = std::min(label.find('/', end + 1), label.size());
      if (depth == open.size() || spans[open[depth]].label != label.substr(0, end)) {
        open.resize(depth);
        open.push_back(spans.size());
        spans.push_back({std::string(label.substr(0, end)), times.first->begin, times.last->end});
      }
      LabelSpan& span = spans[open[depth]];
      span.begin = std::min(span.begin, times.first->begin);
      span.end = std::max(span.end, times.last->end);
    }
    open.resize(depth);
  }
  return spans;
}

}  // namespace tilestitch::show
