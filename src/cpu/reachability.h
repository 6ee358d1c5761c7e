// A graph that grows by one node at a time, and says whether a path leads from one node to another.
//
// One search can cost as much as all the nodes between the two. But a run asks about the same long stretches
// again and again, so the nodes of a path that was found get one label, and a later search ends as soon as
// both of its ends have reached nodes with one label.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

namespace tilestitch::cpu {

class Reachability {
 public:
  using Node = uint32_t;

  // Nodes count from 0, and the predecessors are earlier ones.
  Node add(std::span<const Node> predecessors);

  size_t size() const { return nodes_.size(); }

  bool leads(Node from, Node to);

  // The edges that all searches have followed.
  uint64_t steps() const { return steps_; }

 private:
  static constexpr Node kNone = UINT32_MAX;

  struct Entry {
    size_t first_edge;
    Node successor = kNone;  // If it can, one that has successors itself.
    uint32_t path = kNone;
    uint64_t search = 0;     // The last one that came here,
    Node came_from = kNone;  // and the later node from which it did.
  };

  std::span<const Node> predecessors_of(Node node) const;
  void offer_successor(Node successor);
  void label(std::span<const Node> lower, Node meeting, Node to);
  void unlabel(Node node, uint32_t path);

  std::vector<Entry> nodes_;
  std::vector<Node> edges_;
  std::vector<std::deque<Node>> paths_;  // Each node of one leads to the next. It may have a newer label.
  uint64_t searches_ = 0, steps_ = 0;
};

}  // namespace tilestitch::cpu
