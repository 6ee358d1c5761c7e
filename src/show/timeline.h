// When each node of a run began and ended, and which chain of tasks was the longest.
#pragma once

#include <vector>

#include "show/show.h"

namespace tilestitch::show {

class Timeline {
 public:
  using Slice = run::RunTrace::Slice;
  static constexpr size_t kNoNode = SIZE_MAX;

  explicit Timeline(const RunView& run);

  // Null for a node that ran on no core.
  const Slice* first_slice(size_t node) const { return times_[node].first; }
  const Slice* last_slice(size_t node) const { return times_[node].last; }

  // The task whose end made this node end: itself if it ran, else the last of those that it waited for.
  size_t finisher(size_t node) const { return times_[node].finisher; }

  // The nodes on the path whose tasks took longest in sum. No number of cores makes the run shorter.
  std::vector<size_t> critical_path() const;

  // The time of tasks that were written one after another under a label, or under labels within it.
  struct LabelSpan {
    std::string label;
    int64_t begin, end;
  };
  std::vector<LabelSpan> label_spans(const RunView& run) const;

 private:
  struct NodeTimes {
    const Slice* first = nullptr;
    const Slice* last = nullptr;
    size_t finisher = kNoNode;
    int64_t path_nanos = 0;
    size_t path_predecessor = kNoNode;
  };

  std::vector<NodeTimes> times_;
};

}  // namespace tilestitch::show
