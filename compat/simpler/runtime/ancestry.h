// A graph that grows by one node at a time, and says which earlier nodes the newest one follows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace tilestitch::simpler {

class Ancestry {
 public:
  void add_node() { nodes_.emplace_back(); }
  size_t newest() const { return nodes_.size() - 1; }
  void put_newest_after(size_t node) { nodes_.back().parents.push_back(node); }

  // A breadth-first search from the newest node, which stops once these nodes are found or passed.
  void search_for(std::vector<size_t> wanted) {
    std::sort(wanted.rbegin(), wanted.rend());
    std::vector<size_t> queue = {newest()};
    for (size_t next = 0; next < queue.size(); ++next) {
      while (!wanted.empty() && newest_follows(wanted.back())) wanted.pop_back();
      if (wanted.empty()) return;
      for (const size_t parent : nodes_[queue[next]].parents) {
        if (parent < wanted.back() || newest_follows(parent)) continue;
        nodes_[parent].reached_from = newest();
        queue.push_back(parent);
      }
    }
  }

  // Valid only for a node that search_for was given.
  bool newest_follows(size_t node) const { return nodes_[node].reached_from == newest(); }

 private:
  struct Node {
    std::vector<size_t> parents;
    size_t reached_from = SIZE_MAX;
  };

  std::vector<Node> nodes_;
};

}  // namespace tilestitch::simpler
