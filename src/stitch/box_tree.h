// The accesses of one mode to one table, kept whole instead of cut into cells.
//
// A box is a point whose coordinates are its begins and ends, so the boxes that meet another lie in a range,
// and a k-d tree finds them. A branch that lies wholly in the range is waited for through one join, which it
// keeps for the next search. A leaf may hold any number of boxes: it is split only when a search wants a part
// of it, along a coordinate that this search tests. So the tree takes the shape that the program needs.
#pragma once

#include <array>
#include <vector>

#include <tilestitch/stitch.h>

#include "stitch/arena.h"
#include "stitch/coordinates.h"

namespace tilestitch::stitch {

class Joiner {
 public:
  // Makes a node that waits for the members, which all did the same to the memory.
  virtual Node join(const Node* members, size_t count, Mode mode) = 0;

 protected:
  ~Joiner() = default;
};

class BoxTree {
 public:
  explicit BoxTree(Mode mode) : mode_(mode) {}

  Mode mode() const { return mode_; }

  // Empties the tree, for boxes of so many levels. It must be called first.
  void reset(int levels);

  void insert(const Box& box, Node node);

  // Nodes that stand for exactly the boxes that meet this one, valid until the next search. With
  // `overwrites`, those inside it are also removed: whatever meets them later meets the write too.
  const std::vector<Node>& search(const Box& box, bool overwrites, Joiner& joiner);

  // How many boxes the latest search met.
  size_t met() const { return met_; }

  // Now and then, removes the nodes below `horizon`.
  void forget_before(Node horizon);

 private:
  // Axis 2 * level is a box's begin on that level, and the next axis is its end.
  static constexpr int kMaxAxes = 2 * kMaxLevels;

  struct Interval {
    int64_t least;
    int64_t most;

    bool contains(int64_t value) const { return least <= value && value <= most; }
    bool contains(Interval other) const { return least <= other.least && other.most <= most; }
  };

  struct Item {
    Item* next;
    Node node;
    int64_t point[kMaxAxes];
  };

  struct Branch {
    Branch* lower;  // Null in a leaf.
    Branch* upper;
    Item* items;  // Of a leaf, latest first.
    size_t size;
    size_t joined;  // How many items `join` stands for: a leaf's oldest, or else all or none.
    Node join;
    int64_t pivot;  // The least value on `axis` that goes to `upper`.
    int64_t grace;  // Insertions until it may be rebuilt for being lopsided.
    int axis;
    bool wanted_whole;  // By a search, since it last changed.
    Interval bounds[kMaxAxes];

    bool is_lopsided() const { return 4 * lower->size < size || 4 * upper->size < size; }
  };

  enum class Share { None, Some, All };

  struct Search {
    Interval meeting[kMaxAxes];
    Interval inside[kMaxAxes];
    Joiner* joiner;
    bool overwrites;
    size_t forks;
  };

  // The answer to a search that forked a lot. It holds until the tree's items change.
  struct Answer {
    uint64_t version;
    size_t met;
    Node node;
    Box box;
  };

  Answer& slot_for(const Box& box);
  bool answers(const Answer& answer, const Box& box) const;
  void remember(const Box& box, Joiner& joiner);
  void remove(Item* item);
  Share share_in(const Interval* range, const Branch& branch) const;
  bool lies_in(const Interval* range, const Item& item) const;
  bool search(Branch& branch, Search& wanted);
  void search_items(Branch& leaf, const Search& wanted);
  void gather(Branch& branch, Joiner& joiner);
  void fill(Branch& leaf, Item* items) const;
  void add(Branch& branch, const Item& item) const;
  int choose_axis(const Branch& leaf, const Interval* range) const;
  void split(Branch& leaf, const Interval* range);
  void shrink(Branch& branch);
  Item* take_items(Branch& branch, Item* rest);
  void flatten(Branch& branch);

  const Mode mode_;
  int axes_ = 0;
  Branch* root_ = nullptr;
  uint64_t version_ = 0;
  uint64_t remembered_version_ = 0;  // Of the latest answer.
  std::vector<Answer> answers_;
  size_t met_ = 0;
  size_t wasted_forks_ = 0;
  size_t size_to_forget_at_ = 0;
  Node forgotten_before_ = 0;
  Arena<Item> items_;
  Arena<Branch> branches_;

  // Working lists.
  std::vector<Node> found_;
  std::vector<Item*> splitting_;
  std::vector<int64_t> values_;
};

// The history of one table.
struct BoxTrees {
  BoxTree& of(Mode mode) { return all[static_cast<size_t>(mode)]; }

  std::array<BoxTree, 3> all{{BoxTree(Mode::Read), BoxTree(Mode::Accumulate), BoxTree(Mode::Write)}};
};

}  // namespace tilestitch::stitch
