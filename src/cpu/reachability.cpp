#include "cpu/reachability.h"

#include <algorithm>
#include <queue>

namespace tilestitch::cpu {
namespace {

// How far a search looks ahead from its earlier end, for a node on a known path.
constexpr size_t kLookAhead = 32;

// A walk of more nodes than this is worth a path of its own.
constexpr size_t kLongWalk = 16;

}  // namespace

Reachability::Node Reachability::add(std::span<const Node> predecessors) {
  const auto node = static_cast<Node>(nodes_.size());
  nodes_.push_back({edges_.size()});
  for (const Node earlier : predecessors) {
    edges_.push_back(earlier);
    if (nodes_[earlier].first_successor == kNone) nodes_[earlier].first_successor = node;
  }
  std::sort(edges_.end() - std::ssize(predecessors), edges_.end());
  return node;
}

std::span<const Reachability::Node> Reachability::predecessors_of(Node node) const {
  const size_t end = node + 1 < nodes_.size() ? nodes_[node + 1].first_edge : edges_.size();
  return std::span(edges_).subspan(nodes_[node].first_edge, end - nodes_[node].first_edge);
}

bool Reachability::leads(Node from, Node to) {
  std::vector<Node> ahead;
  for (Node node = from; node <= to && ahead.size() < kLookAhead; node = nodes_[node].first_successor) {
    if (node == to) return true;
    ahead.push_back(node);
  }

  // Edges lead to earlier nodes, so taking the latest first visits each node once.
  std::priority_queue<Node> frontier;
  frontier.push(to);
  nodes_[to].search = ++searches_;
  while (!frontier.empty()) {
    const Node node = frontier.top();
    frontier.pop();
    const uint32_t path = nodes_[node].path;
    const auto met = std::ranges::find_if(ahead, [&](Node each) {
      return each == node || (each < node && path != kNone && nodes_[each].path == path);
    });
    if (met != ahead.end()) {
      label({ahead.begin(), met + 1}, node, to);
      return true;
    }
    const std::span<const Node> predecessors = predecessors_of(node);
    auto earlier = std::ranges::lower_bound(predecessors, from);
    if (earlier != predecessors.end() && *earlier == from) {
      label({&from, 1}, node, to);
      return true;
    }
    for (; earlier != predecessors.end(); ++earlier, ++steps_) {
      Entry& entry = nodes_[*earlier];
      if (entry.search == searches_) continue;
      entry.search = searches_;
      entry.came_from = node;
      frontier.push(*earlier);
    }
  }
  return false;
}

// The path is `lower`, then perhaps a known stretch, then the search's trail from `meeting` up to `to`.
void Reachability::label(std::span<const Node> lower, Node meeting, Node to) {
  std::vector<Node> upper = {meeting};
  while (upper.back() != to) upper.push_back(nodes_[upper.back()].came_from);

  uint32_t path = nodes_[meeting].path;
  const bool is_known = path != kNone && nodes_[lower.back()].path == path;
  bool takes_lower = is_known && paths_[path].first == lower.back();
  bool takes_upper = is_known && paths_[path].last == meeting;
  if (!is_known || (!takes_upper && upper.size() > kLongWalk)) {
    if (upper.size() + lower.size() <= kLongWalk) return;
    path = static_cast<uint32_t>(paths_.size());
    paths_.push_back({lower.front(), to});
    takes_lower = takes_upper = true;
  }
  if (takes_lower) {
    for (const Node node : lower) nodes_[node].path = path;
    paths_[path].first = lower.front();
  }
  if (takes_upper) {
    for (const Node node : upper) nodes_[node].path = path;
    paths_[path].last = to;
  }
}

}  // namespace tilestitch::cpu
