// The graphs that are modelled, appended to a task queue as the submitter would append them.
#pragma once

#include <vector>

#include "schedule/local_scheduler.h"

namespace manycore {

using namespace tilestitch::schedule;

enum Pattern { kIndependent, kStencil, kChains, kLayers, kBlocks };

inline constexpr Node kStencilWidth = 1024;
inline constexpr Node kChainLength = 32;
inline constexpr Node kLayerTasks = 4096;
inline constexpr uint32_t kArgumentWords = 13;  // Three vectors and a scalar, as in bench/tasks.

class Graph {
 public:
  Graph(Pattern pattern, TaskQueue& queue) : pattern_(pattern), queue_(queue), first_(queue.size()) {}

  // Sets the next node up, and returns how many tasks or blocks it stands for.
  int32_t prepare() {
    const Node node = queue_.size() - first_;
    const bool is_join = pattern_ == kLayers && node % (kLayerTasks + 1) == kLayerTasks;
    find_predecessors(node, is_join);
    uint64_t* word = queue_.words(predecessors_.size() + kArgumentWords);
    for (const Node predecessor : predecessors_) *word++ = first_ + predecessor;
    for (uint32_t i = 0; i < kArgumentWords; ++i) word[i] = node;

    Task& task = queue_.next() = {};
    task.kernel = is_join ? nullptr : &kernel_;
    task.words = word;
    task.word_count = kArgumentWords;
    task.predecessor_count = static_cast<uint32_t>(predecessors_.size());
    task.blocks = pattern_ == kBlocks ? static_cast<int32_t>(kLayerTasks) : 1;
    return is_join ? 0 : task.blocks;
  }

 private:
  void find_predecessors(Node node, bool is_join) {
    predecessors_.clear();
    if (pattern_ == kStencil && node >= kStencilWidth) {
      const Node row = (node / kStencilWidth - 1) * kStencilWidth;
      predecessors_ = {row + (node - 1) % kStencilWidth, row + (node + 1) % kStencilWidth};
    } else if ((pattern_ == kChains && node % kChainLength > 0) || (pattern_ == kBlocks && node > 0)) {
      predecessors_.push_back(node - 1);
    } else if (is_join) {
      for (Node task = node - kLayerTasks; task < node; ++task) predecessors_.push_back(task);
    } else if (pattern_ == kLayers && node > kLayerTasks) {
      predecessors_.push_back(node - node % (kLayerTasks + 1) - 1);
    }
  }

  const Pattern pattern_;
  TaskQueue& queue_;
  const Node first_;
  const Kernel kernel_{};
  std::vector<Node> predecessors_;
};

// The time that one thread takes to link, queue and finish a task of the stencil. Timed on the host and
// counted on the model, it gives the cost of an access.
template <class Clock>
double nanos_of_scheduling(const Clock& now) {
  constexpr size_t kTasks = 4 * kStencilWidth;
  TaskQueue queue;
  Scheduler scheduler(queue);
  LocalScheduler local(scheduler);
  Graph graph(kStencil, queue);
  for (size_t task = 0; task < kTasks; ++task) {
    graph.prepare();
    queue.publish<std::memory_order_release>();
  }
  const auto start = now();
  local.admit(kTasks);
  for (Work work{}; local.take(work); local.finish(work)) local.share(&work);
  return static_cast<double>(now() - start) / kTasks;
}

}  // namespace manycore
