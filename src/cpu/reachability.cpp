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
  edges_.insert(edges_.end(), predecessors.begin(), predecessors.end());
  std::sort(edges_.end() - std::ssize(predecessors), edges_.end());
  for (const Node earlier : predecessors) {
    if (nodes_[earlier].successor == kNone) offer_successor(earlier);
  }
  offer_successor(node);
  return node;
}

// To those of its predecessors that have none, or only a dead end.
void Reachability::offer_successor(Node successor) {
  for (const Node earlier : predecessors_of(successor)) {
    Node& known = nodes_[earlier].successor;
    if (known == kNone || nodes_[known].successor == kNone) known = successor;
  }
}

std::span<const Reachability::Node> Reachability::predecessors_of(Node node) const {
  const size_t end = node + 1 < nodes_.size() ? nodes_[node + 1].first_edge : edges_.size();
  return std::span(edges_).subspan(nodes_[node].first_edge, end - nodes_[node].first_edge);
}

bool Reachability::leads(Node from, Node to) {
  std::vector<Node> ahead;
  for (Node node = from; node <= to && ahead.size() < kLookAhead; node = nodes_[node].successor) {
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

void Reachability::unlabel(Node node, uint32_t path) {
  if (nodes_[node].path == path) nodes_[node].path = kNone;
}

// What was found is `lower`, then perhaps a stretch of a known path, then the search's trail from `meeting`
// up to `to`. A known path takes the new ends in place of its own, unless that loses more than it gains.
void Reachability::label(std::span<const Node> lower, Node meeting, Node to) {
  std::vector<Node> upper;
  for (Node node = meeting; node != to;) upper.push_back(node = nodes_[node].came_from);

  uint32_t label = nodes_[meeting].path;
  if (label == kNone || nodes_[lower.back()].path != label) {
    if (lower.size() + upper.size() <= kLongWalk) return;
    label = static_cast<uint32_t>(paths_.size());
    paths_.push_back({lower.back()});
    if (meeting != lower.back()) paths_.back().push_back(meeting);
    nodes_[lower.back()].path = nodes_[meeting].path = label;
  }
  std::deque<Node>& path = paths_[label];
  const auto above = static_cast<size_t>(path.end() - std::ranges::upper_bound(path, meeting));
  if (!upper.empty() && above <= upper.size()) {
    for (; path.back() != meeting; path.pop_back()) unlabel(path.back(), label);
    for (const Node node : upper) nodes_[path.emplace_back(node)].path = label;
  }
  const auto below = static_cast<size_t>(std::ranges::lower_bound(path, lower.back()) - path.begin());
  if (below < lower.size()) {
    for (; path.front() != lower.back(); path.pop_front()) unlabel(path.front(), label);
    for (auto node = lower.rbegin() + 1; node != lower.rend(); ++node)
      nodes_[path.emplace_front(*node)].path = label;
  }
}

}  // namespace tilestitch::cpu
