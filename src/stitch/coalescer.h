// Puts the cells of an access together again, on their way to the trees.
#pragma once

#include <vector>

#include "stitch/box_tree.h"

namespace tilestitch::stitch {

// It holds back the latest box of each node for as long as neighbours extend it. Nodes that share a slot
// only leave more pieces.
class Coalescer {
 public:
  void begin(BoxTrees& trees, int levels) {
    trees_ = &trees;
    levels_ = levels;
    slots_.resize(kSlots);
  }

  void add(const Box& box, Node node, Mode mode) {
    Slot& slot = slots_[(node * trees_->all.size() + static_cast<size_t>(mode)) % kSlots];
    if (slot.in_use && slot.node == node && slot.mode == mode && extend(slot.box, box)) return;
    flush(slot);
    slot = {true, mode, node, box};
  }

  void end() {
    for (Slot& slot : slots_) flush(slot);
  }

 private:
  static constexpr size_t kSlots = 1024;

  struct Slot {
    bool in_use;
    Mode mode;
    Node node;
    Box box;
  };

  // If `next` follows on one level and is the same on the others.
  bool extend(Box& box, const Box& next) const {
    int differing = -1;
    for (int level = 0; level < levels_; ++level) {
      if (box.begin[level] == next.begin[level] && box.end[level] == next.end[level]) continue;
      if (differing >= 0 || box.end[level] != next.begin[level]) return false;
      differing = level;
    }
    if (differing >= 0) box.end[differing] = next.end[differing];
    return true;
  }

  void flush(Slot& slot) {
    if (slot.in_use) trees_->of(slot.mode).insert(slot.box, slot.node);
    slot.in_use = false;
  }

  BoxTrees* trees_ = nullptr;
  int levels_ = 0;
  std::vector<Slot> slots_;
};

}  // namespace tilestitch::stitch
