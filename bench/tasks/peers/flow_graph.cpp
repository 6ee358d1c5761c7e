// oneTBB's flow graph, built outside the timing. It is compiled twice, since with LIGHTWEIGHT a node runs
// inside its predecessor's call: the fastest way for tiny tasks, and a serial one for all.
#include <deque>
#include <set>

#include <tbb/flow_graph.h>
#include <tbb/global_control.h>

#include "peers/job.h"

namespace {

using tbb::flow::continue_msg;
#ifdef LIGHTWEIGHT
using Node = tbb::flow::continue_node<continue_msg, tbb::flow::lightweight>;
#else
using Node = tbb::flow::continue_node<continue_msg>;
#endif

struct History {
  Node* writer = nullptr;
  std::vector<Node*> readers;
};

void measure(Job& job) {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, job.threads);
  tbb::flow::graph graph;
  std::deque<Node> nodes;
  std::vector<Node*> sources;
  std::vector<History> histories(job.cells());
  for_each_task(job.pattern, job.tasks, [&](int64_t a, int64_t b, int64_t c) {
    // Later releases ignore the policy unless the body is noexcept.
    const auto body = [&job, a, b, c](const continue_msg&) noexcept { job.run_task(a, b, c); };
    Node& node = nodes.emplace_back(graph, body);
    History& updated = histories[c];
    std::set<Node*> predecessors(updated.readers.begin(), updated.readers.end());
    if (updated.readers.empty()) predecessors.insert(updated.writer);
    for (const int64_t read : {a, b}) {
      predecessors.insert(histories[read].writer);
      histories[read].readers.push_back(&node);
    }
    updated = {&node, {}};
    predecessors.erase(nullptr);
    for (Node* predecessor : predecessors) tbb::flow::make_edge(*predecessor, node);
    if (predecessors.empty()) sources.push_back(&node);
  });
  job.measure([&] {
    for (Node* source : sources) source->try_put({});
    graph.wait_for_all();
  });
}

}  // namespace

int main(int count, char** words) {
  Job job(count, words);
  measure(job);
}
