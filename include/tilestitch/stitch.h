// The stitcher: accesses in, edges out. It has no threads, device or I/O, and needs only the C++17 standard
// library, so another runtime can use it alone by linking tilestitch::stitch. See docs/reference/stitcher.md.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <tilestitch/region.h>

namespace tilestitch::stitch {

// Tasks and joins are numbered from 0 as they are made. A number is never used again, and every edge goes
// from a lower number to a higher one.
using Node = uint64_t;

// Two accesses to one byte conflict unless both read or both accumulate.
enum class Mode : uint8_t { Read, Accumulate, Write };

// The history of one piece of memory. It belongs to its stitcher.
class Table;

struct Access {
  Table* table;
  const Region* region;
  Mode mode;
};

struct Edge {
  static constexpr int32_t kExplicit = -1;

  Node from;
  int32_t access;  // The index of the access that found it, or kExplicit.
  Mode earlier;    // What `from` did to the memory.
};

// A node that does no work. It turns the m * n edges between two groups into m + n.
struct Join {
  Node node;
  size_t first_edge;  // In Step::join_edges.
  size_t edge_count;
};

// What one task adds to the graph: the joins, in order, and then the task.
struct Step {
  Node node = 0;
  std::vector<Edge> edges;  // No two have the same `from`.
  std::vector<Join> joins;
  std::vector<Edge> join_edges;
  uint64_t forgotten_edges = 0;  // How many were left out because of forget_before().
};

// Not thread-safe: one thread adds tasks, in program order. After std::bad_alloc it can only be destroyed.
class Stitcher {
 public:
  Stitcher() : Stitcher(0) {}
  // Numbers its nodes from `first`.
  explicit Stitcher(Node first);
  ~Stitcher();

  // An empty table for the memory that holds these tensors. Tensors that may overlap must share one table.
  // Boxes of their layout are told apart exactly.
  Table* open(const Region* tensors, size_t count = 1);

  // Gives the table back, with its history.
  void close(Table* table);

  // Adds a task, which also waits for the nodes in `after`. The result is valid until the next call.
  // Throws std::out_of_range for an access that starts below its table's memory.
  const Step& add(const Access* accesses, size_t count, const Node* after = nullptr, size_t after_count = 0);

  // Numbers a node that has no access.
  Node add_bare() { return next_++; }

  // Says that all nodes below this one have ended, so that long runs of readers need not be remembered.
  void forget_before(Node node);

 private:
  class Matcher;

  Node next_;
  std::unique_ptr<Matcher> matcher_;
};

}  // namespace tilestitch::stitch
