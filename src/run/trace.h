// The record of one run, from which its graph, trace and report are written.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "run/observer.h"

namespace tilestitch::run {

// Plain arrays, so that a device can send it to the host as it is. Names are indices into `names`.
struct RunTrace {
  static constexpr int32_t kNone = -1;

  struct Tensor {
    int32_t name;
    bool is_scratch;
    Region whole;
  };

  struct Operand {
    int32_t tensor;
    detail::Role role;
    Region region;
  };

  struct Edge {
    uint64_t from;    // An index into `nodes`.
    int32_t operand;  // Among those of the node that waits, or kNone for an explicit edge.
    stitch::Mode earlier;
  };

  struct Node {
    int32_t kernel;  // kNone for a join or a read.
    int32_t file;
    int32_t line;
    int32_t blocks;
    int32_t label;    // These two are kNone if it has none, or until name_origins().
    int32_t callers;  // One on each line.
    schedule::ScopeId scope;
    schedule::StackId stack;
    bool is_exchange;
    bool blocks_in_order;
    bool is_awaited;  // By the program, before it submits the next node.
    int64_t submitted;
    uint64_t first_operand;
    uint64_t first_edge;
    uint32_t operand_count;
    uint32_t edge_count;
  };

  // A core running blocks of a task. The device adds these, and the names of its cores.
  struct Slice {
    uint64_t task;  // Task::number.
    int32_t core;
    int32_t block;
    int64_t begin;  // Like all times, in nanoseconds of schedule::now_nanos().
    int64_t end;
  };

  int64_t begin = 0;
  int64_t end = 0;
  std::vector<std::string> names;
  std::vector<std::string> cores;
  std::vector<Tensor> tensors;
  std::vector<Operand> operands;
  std::vector<Edge> edges;
  std::vector<Node> nodes;
  std::vector<Slice> slices;
  ranks::ExchangeLog exchanges;

  // Keeps its memory.
  void clear();

  // Moves all its times.
  void shift(int64_t nanos);

  // Once the run has ended, as it may start a process.
  void name_origins(schedule::Origins& origins);

  // Only the same build can read these bytes. from_bytes() throws RunError if they are cut short.
  std::string to_bytes() const;
  static RunTrace from_bytes(std::string_view bytes);
};

class TraceWriter final : public Observer {
 public:
  // Sets the trace's `begin` and, when it is destroyed, `end`.
  explicit TraceWriter(RunTrace& trace);
  ~TraceWriter() override;

  void on_buffer(const Buffer& buffer, bool has_values) override;
  void* on_node(const NodeNote& note) override;
  void on_wait() override { trace_.nodes.back().is_awaited = true; }
  void on_exchanges(ranks::ExchangeLog& log) override { trace_.exchanges = std::move(log); }

 private:
  int32_t add_name(std::string name);
  int32_t lasting_name(const char* name);

  RunTrace& trace_;
  std::unordered_map<const Buffer*, int32_t> tensor_of_buffer_;
  std::unordered_map<const char*, int32_t> name_of_text_;
  Node first_node_ = 0;
  std::vector<uint64_t> index_of_node_;  // From first_node_ on. Releases leave gaps.
  uint64_t scratch_count_ = 0;
};

}  // namespace tilestitch::run
