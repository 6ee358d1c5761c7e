// What is remembered of one box of memory.
#pragma once

#include <vector>

#include <tilestitch/stitch.h>

namespace tilestitch::stitch {

// Nodes that may run together. A few lie in the object itself; room for more is kept once it has been needed.
class Group {
 public:
  // A larger group is replaced by a join before it is waited for twice, or copied.
  static constexpr uint32_t kSmall = 3;

  Group() = default;
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Node* begin() const { return size_ <= kSmall ? few_ : many_->nodes.data(); }
  const Node* end() const { return begin() + size_; }
  Node back() const { return begin()[size_ - 1]; }
  // Members that were dropped because they had ended.
  uint64_t forgotten() const { return size_ <= kSmall ? 0 : many_->forgotten; }

  void clear() { size_ = 0; }

  void assign(Node node) {
    few_[0] = node;
    size_ = 1;
  }

  // `other` must be small.
  void assign(const Group& other) {
    size_ = other.size_;
    for (uint32_t i = 0; i < size_; ++i) few_[i] = other.few_[i];
  }

  // Leaves `other` in a state that is only good for assigning to.
  void take(Group& other) {
    if (other.size_ <= kSmall) return assign(other);
    size_ = other.size_;
    many_.swap(other.many_);
  }

  // Nodes below `horizon` have ended, and make room before the group grows.
  void push(Node node, Node horizon) {
    if (size_ < kSmall) {
      few_[size_++] = node;
    } else {
      push_to_many(node, horizon);
    }
  }

 private:
  struct Many {
    std::vector<Node> nodes;
    uint64_t forgotten = 0;
  };

  void push_to_many(Node node, Node horizon);

  uint32_t size_ = 0;
  Node few_[kSmall] = {};
  std::unique_ptr<Many> many_;
};

// The latest run of accesses that may overlap in time, and the run that it displaced. Anything older is
// ordered through those. A cell that nothing has touched is an empty run of writes.
struct Cell {
  static constexpr uint64_t kNoTile = 0;

  // For TileCache: the region that is exactly this cell.
  int64_t tile_offset = 0;
  uint64_t tile_layout = kNoTile;

  uint64_t generation = 0;  // The cell is untouched unless this is its table's.
  Mode mode = Mode::Write;
  Mode previous_mode = Mode::Write;
  Group current;
  Group previous;

  bool admits(Mode other) const { return other == mode && other != Mode::Write; }

  // Whether such an access would follow a write, or two runs of different kinds. Either conflicts with all.
  bool shields(Mode other) const {
    if (mode == Mode::Write) return !current.empty();
    return !previous.empty() && (previous_mode == Mode::Write || other != mode);
  }
};

}  // namespace tilestitch::stitch
