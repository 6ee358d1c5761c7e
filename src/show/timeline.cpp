#include "show/timeline.h"

#include <algorithm>

namespace tilestitch::show {

Timeline::Timeline(const Run& run) : spans_(run.trace.nodes.size()) {
  const run::RunTrace& trace = run.trace;
  for (const Slice& slice : trace.slices) {
    Span& span = spans_[run.node_of(slice.task)];
    if (span.first == nullptr || slice.begin < span.first->begin) span.first = &slice;
    if (span.last == nullptr || slice.end > span.last->end) span.last = &slice;
  }
  for (size_t node = 0; node < spans_.size(); ++node) {
    Span& span = spans_[node];
    for (const run::RunTrace::Edge& edge : run.edges_into(node)) {
      const Span& before = spans_[edge.from];
      if (span.path_predecessor == kNoNode || before.path_nanos > span.path_nanos) {
        span.path_nanos = before.path_nanos;
        span.path_predecessor = edge.from;
      }
      if (before.finisher == kNoNode) continue;
      if (span.finisher == kNoNode || last_slice(before.finisher)->end > last_slice(span.finisher)->end) {
        span.finisher = before.finisher;
      }
    }
    if (span.first == nullptr) continue;
    span.finisher = node;
    span.path_nanos += span.last->end - span.first->begin;
  }
}

std::vector<size_t> Timeline::critical_path() const {
  std::vector<size_t> path;
  if (spans_.empty()) return path;
  const auto is_shorter = [](const Span& a, const Span& b) { return a.path_nanos < b.path_nanos; };
  auto node =
      static_cast<size_t>(std::max_element(spans_.begin(), spans_.end(), is_shorter) - spans_.begin());
  for (; node != kNoNode; node = spans_[node].path_predecessor) {
    if (spans_[node].first != nullptr) path.push_back(node);
  }
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace tilestitch::show
