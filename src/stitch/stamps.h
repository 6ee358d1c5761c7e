// Sets of the nodes that one task already waits for.
#pragma once

#include <vector>

#include <tilestitch/stitch.h>

namespace tilestitch::stitch {

// A hash set whose slots carry a stamp, so that it empties at once.
class Stamps {
 public:
  void clear() {
    ++stamp_;
    size_ = 0;
  }

  // Returns whether the node is new.
  bool insert(Node node) {
    size_t index = (node * kGoldenRatio) >> shift_;
    for (; slots_[index].stamp == stamp_; index = (index + 1) & (slots_.size() - 1)) {
      if (slots_[index].node == node) return false;
    }
    slots_[index] = {stamp_, node};
    if (++size_ > limit_) grow();
    return true;
  }

 private:
  static constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  static constexpr int kFirstBits = 8;

  struct Slot {
    uint64_t stamp = 0;
    Node node = 0;
  };

  [[gnu::noinline]] void grow() {
    std::vector<Slot> old(slots_.size() * 2);
    old.swap(slots_);
    --shift_;
    limit_ *= 2;
    size_ = 0;
    for (const Slot& slot : old) {
      if (slot.stamp == stamp_) insert(slot.node);
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << kFirstBits);
  int shift_ = 64 - kFirstBits;
  size_t limit_ = slots_.size() / 2;
  size_t size_ = 0;
  uint64_t stamp_ = 1;
};

// Appends edges to a list, but none from a node that has one there.
class DistinctEdges {
 public:
  [[gnu::always_inline]] void add(std::vector<Edge>& edges, Node from, int32_t access, Mode earlier) {
    if (edges.size() < kFew) {
      for (const Edge& edge : edges) {
        if (edge.from == from) return;
      }
    } else if (!is_new_among_many(edges, from)) {
      return;
    }
    Edge& edge = edges.emplace_back();
    edge.from = from;
    edge.access = access;
    edge.earlier = earlier;
  }

 private:
  // Looking through so many is faster than hashing.
  static constexpr size_t kFew = 8;

  [[gnu::noinline]] bool is_new_among_many(const std::vector<Edge>& edges, Node from) {
    if (edges.size() == kFew) {
      nodes_.clear();
      for (const Edge& edge : edges) nodes_.insert(edge.from);
    }
    return nodes_.insert(from);
  }

  Stamps nodes_;
};

}  // namespace tilestitch::stitch
