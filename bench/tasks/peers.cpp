// Runs one pattern on one peer: peers PEER PATTERN TASKS ROUNDS.
// Prints the best time of a whole call, from submit to finish, and the sum of the cells after it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include <starpu.h>
#include <tbb/flow_graph.h>
#include <tbb/global_control.h>

#include "program/patterns.h"

namespace {

constexpr int kThreads = 2;
constexpr int kRepeats = 7;

struct Job {
  int pattern;
  int64_t tasks;
  int32_t rounds;
  std::vector<uint32_t> cells;

  uint32_t* cell(int64_t index) { return &cells[static_cast<size_t>(index * kCellWords)]; }
  void run_task(int64_t a, int64_t b, int64_t c) { update(cell(a), cell(b), cell(c), rounds); }
};

void measure(Job& job, const std::function<void()>& run) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    std::iota(job.cells.begin(), job.cells.end(), 0);
    const auto start = std::chrono::steady_clock::now();
    run();
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%.9f %u\n", best.count(), std::accumulate(job.cells.begin(), job.cells.end(), 0U));
}

void serial(Job& job) {
  measure(job, [&job] {
    for_each_task(job.pattern, job.tasks, [&job](int64_t a, int64_t b, int64_t c) { job.run_task(a, b, c); });
  });
}

void submit_to_openmp(const uint32_t* a, const uint32_t* b, uint32_t* c, int32_t rounds) {
#pragma omp task depend(in : *a, *b) depend(inout : *c)
  update(a, b, c, rounds);
}

void openmp(Job& job) {
  measure(job, [&job] {
#pragma omp parallel num_threads(kThreads)
#pragma omp single
    for_each_task(job.pattern, job.tasks, [&job](int64_t a, int64_t b, int64_t c) {
      submit_to_openmp(job.cell(a), job.cell(b), job.cell(c), job.rounds);
    });
  });
}

void update_for_starpu(void** buffers, void* rounds) {
  const auto cell = [buffers](int i) {
    return reinterpret_cast<uint32_t*>(STARPU_VARIABLE_GET_PTR(buffers[i]));
  };
  update(cell(0), cell(1), cell(2), *static_cast<int32_t*>(rounds));
}

// Its submitting thread runs no tasks, so it gets `workers` more. Data is registered outside the timing.
void starpu(Job& job, int workers) {
  starpu_conf configuration;
  starpu_conf_init(&configuration);
  configuration.ncpus = workers;
  configuration.ncuda = configuration.nopencl = 0;
  if (starpu_init(&configuration) != 0) std::abort();
  starpu_codelet codelet;
  starpu_codelet_init(&codelet);
  codelet.cpu_funcs[0] = update_for_starpu;
  codelet.nbuffers = 3;
  codelet.modes[0] = codelet.modes[1] = STARPU_R;
  codelet.modes[2] = STARPU_RW;

  std::vector<starpu_data_handle_t> handles(job.cells.size() / kCellWords);
  for (size_t i = 0; i < handles.size(); ++i) {
    const auto address = reinterpret_cast<uintptr_t>(job.cell(static_cast<int64_t>(i)));
    starpu_variable_data_register(&handles[i], STARPU_MAIN_RAM, address, sizeof(uint32_t));
  }
  measure(job, [&] {
    for_each_task(job.pattern, job.tasks, [&](size_t a, size_t b, size_t c) {
      starpu_task* task = starpu_task_create();
      task->cl = &codelet;
      task->cl_arg = &job.rounds;
      task->handles[0] = handles[a];
      task->handles[1] = handles[b];
      task->handles[2] = handles[c];
      if (starpu_task_submit(task) != 0) std::abort();
    });
    starpu_task_wait_for_all();
  });
  for (starpu_data_handle_t handle : handles) starpu_data_unregister(handle);
  starpu_shutdown();
}

// The graph is built outside the timing.
void flow_graph(Job& job) {
  using Node = tbb::flow::continue_node<tbb::flow::continue_msg>;
  struct History {
    Node* writer = nullptr;
    std::vector<Node*> readers;
  };
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, kThreads);
  tbb::flow::graph graph;
  std::deque<Node> nodes;
  std::vector<Node*> sources;
  std::vector<History> histories(job.cells.size() / kCellWords);
  for_each_task(job.pattern, job.tasks, [&](int64_t a, int64_t b, int64_t c) {
    Node& node =
        nodes.emplace_back(graph, [&job, a, b, c](const tbb::flow::continue_msg&) { job.run_task(a, b, c); });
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
  measure(job, [&] {
    for (Node* source : sources) source->try_put({});
    graph.wait_for_all();
  });
}

}  // namespace

int main(int count, char** words) {
  if (count != 5) return 2;
  const std::string peer = words[1];
  Job job{std::stoi(words[2]), std::stoll(words[3]), std::stoi(words[4]), {}};
  job.cells.resize(static_cast<size_t>(cell_count(job.pattern, job.tasks) * kCellWords));
  if (peer == "serial") serial(job);
  if (peer == "OpenMP") openmp(job);
  if (peer == "StarPU-1") starpu(job, 1);
  if (peer == "StarPU-2") starpu(job, 2);
  if (peer == "oneTBB") flow_graph(job);
}
