// A device whose kernels and programs are functions of the test, so that sanitizers see all of them.
#pragma once

#include <cstdlib>
#include <functional>
#include <map>

#include <tilestitch/error.h>
#include <tilestitch/program.h>

#include "cpu/thread_pool.h"
#include "order.h"
#include "run/run.h"
#include "run/trace.h"

namespace tilestitch::run {

using namespace schedule;

// A kernel's view of its argument words. All tensors hold uint32_t.
class Words {
 public:
  Words(const uint64_t* words, int32_t block) : block(block), next_(words) {}

  uint32_t scalar() { return static_cast<uint32_t>(*next_++); }

  // The addresses of the elements, in order.
  std::vector<uint32_t*> tensor() {
    std::vector<uint32_t*> elements{reinterpret_cast<uint32_t*>(*next_++)};
    for (uint64_t axes = *next_++; axes > 0; --axes, next_ += 2) {
      std::vector<uint32_t*> finer;
      for (uint32_t* element : elements) {
        for (uint64_t i = 0; i < next_[0]; ++i) finer.push_back(element + i * next_[1]);
      }
      elements.swap(finer);
    }
    return elements;
  }

  const int32_t block;

 private:
  const uint64_t* next_;
};

class Rig final : cpu::BatchRunner, Memory {
 public:
  using Role = detail::Role;

  explicit Rig(int threads, bool serial = false)
      : threads_(runtime_.scheduler, runtime_.queue, *this, threads, serial) {
    runtime_.attach(threads_, *this);
    program.entry = [](detail::RuntimeApi* host) {
      Graph graph(host);
      (*current_)(graph);
    };
  }

  ~Rig() override { runtime_.scratch.reset(); }

  // In the order of their names.
  void define(const std::string& name, const std::vector<Role>& roles, std::function<void(Words)> body) {
    Kernel& kernel = program.kernels.emplace_back();
    kernel.name = name;
    kernel.signature = {};
    for (const Role role : roles)
      kernel.signature.parameters[kernel.signature.count++] = {role, Element::UInt32};
    kernel.cube = bodies_.size();
    bodies_.push_back(std::move(body));
  }

  void bind(std::string_view name, uint32_t* data, const Shape& shape) {
    Region region = shape._region(sizeof *data);
    region.address = reinterpret_cast<int64_t>(data);
    detail::pack(region);
    bindings.push_back({name, {}, true, true, true, Element::UInt32, region});
  }

  // Allocates nothing of its own, and drops the outputs.
  void execute(const std::function<void(Graph&)>& body) {
    current_ = &body;
    for (const RunResult::Tensor& tensor : run::execute(runtime_, program, bindings, {}).tensors) {
      if (tensor.binding == RunResult::kNew)
        release(reinterpret_cast<void*>(tensor.region.address), output_bytes(tensor.region));
    }
  }

  RunResult run(const std::function<void(Graph&)>& body, RunTrace* trace = nullptr) {
    current_ = &body;
    Options options;
    options.deterministic = deterministic;
    std::optional<TraceWriter> writer;
    if (trace != nullptr) options.observers.push_back(&writer.emplace(*trace));
    RunResult result = run::execute(runtime_, program, bindings, options);
    for (const RunResult::Tensor& tensor : result.tensors) {
      if (tensor.binding != RunResult::kNew) continue;
      auto* data = reinterpret_cast<uint32_t*>(tensor.region.address);
      outputs[tensor.name].assign(data, data + detail::element_count(tensor.region));
      release(data, output_bytes(tensor.region));
    }
    return result;
  }

  // The message of the error that the run must throw.
  std::string failure_of(const std::function<void(Graph&)>& body) {
    try {
      run(body);
    } catch (const Error& error) {
      return error.what();
    }
    return "no failure";
  }

  Program program;
  std::vector<Binding> bindings;
  std::map<std::string, std::vector<uint32_t>> outputs;
  bool deterministic = false;
  size_t capacity = SIZE_MAX;
  size_t peak_bytes = 0;

 private:
  void run(cpu::Batch& batch, int /*thread*/) noexcept override {
    for (Work work{}; batch.next(work);) {
      try {
        for (int32_t block = work.first_block; block < work.end_block && !runtime_.scheduler.failed();
             ++block) {
          bodies_[work.task->kernel->cube](Words(work.task->words, block));
        }
      } catch (...) {
        runtime_.scheduler.fail(std::make_exception_ptr(RunError(describe(*work.task))));
      }
    }
  }

  void* allocate(size_t bytes, bool /*zeroed*/) override {
    if (bytes > capacity - bytes_) return nullptr;
    peak_bytes = std::max(peak_bytes, bytes_ += bytes);
    return std::calloc(bytes, 1);
  }

  void release(void* address, size_t bytes) override {
    bytes_ -= bytes;
    std::free(address);
  }

  static inline const std::function<void(Graph&)>* current_;
  std::vector<std::function<void(Words)>> bodies_;
  size_t bytes_ = 0;
  Runtime runtime_;
  cpu::ThreadPool threads_;
};

// For each pair of kernel calls, whether the first is ordered before the second.
inline std::vector<bool> order_of_calls(const RunTrace& trace) {
  Order order;
  std::vector<size_t> calls;
  std::vector<bool> pairs;
  for (size_t node = 0; node < trace.nodes.size(); ++node) {
    const RunTrace::Node& entry = trace.nodes[node];
    for (size_t i = 0; i < entry.edge_count; ++i)
      order.add_edge(trace.edges[entry.first_edge + i].from, node);
    if (entry.kernel == RunTrace::kNone) continue;
    for (const size_t earlier : calls) pairs.push_back(order.precedes(earlier, node));
    calls.push_back(node);
  }
  return pairs;
}

}  // namespace tilestitch::run
