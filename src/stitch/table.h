// The cells of one piece of memory. The outermost level of its coordinates is cut into intervals, each of
// those is cut on the next level, and so on down to cells. A cut is made wherever an access begins or ends,
// so no cell is ever covered in part.
//
// When its accesses meet too many cells, the table moves its history to trees, and adds to those. After a
// long run of narrow accesses it uses cells again, with the trees as their past.
#pragma once

#include <vector>

#include "stitch/cell.h"
#include "stitch/coalescer.h"
#include "stitch/coordinates.h"
#include "stitch/pool.h"
#include "stitch/tile_cache.h"

namespace tilestitch::stitch {

struct Cursor;

// Intervals on one level, in order.
struct Partition {
  struct Slot {
    int64_t begin;
    union {
      Partition* inner;  // On the next level or, if `paged`, a stretch of this one.
      Cell* cell;        // On the last level.
    };  // Null until an access comes here, so that cutting what nothing has touched copies nothing.
  };

  std::vector<Slot> slots;  // The last only marks the end.
  uint32_t hint = 0;        // Where the latest search ended.
  bool paged = false;       // Long partitions are kept in pages, so that a cut moves few slots.

  size_t count() const { return slots.size() - 1; }
  size_t find(int64_t position);
  size_t search(int64_t position) const;
};

// For the next task. Its lists keep their room.
inline void clear(Step& step) {
  step.edges.clear();
  step.joins.clear();
  step.join_edges.clear();
  step.forgotten_edges = 0;
}

// What a table needs from its stitcher.
class TableOwner : public Joiner {
 public:
  // Replaces a large group by a join.
  virtual void fold(Group& group, Mode mode) = 0;
  virtual const Step& recall(const Access* accesses, size_t count, Node node) = 0;

  Pool<Cell> cells;
  Pool<Partition> partitions;
  Pool<BoxTrees> trees;
  uint64_t tile_layouts = 0;
  Coalescer coalescer;

 protected:
  ~TableOwner() = default;
};

// Reads (or accumulating writes) of one box of many cells. All wait for the same nodes, so those after the
// first visit no cell: they are kept here until something conflicts with them.
struct Overlay {
  Box box;
  Mode mode = Mode::Read;
  bool knows_edges = false;
  std::vector<Edge> edges;
  Group members;
};

class Table {
 public:
  explicit Table(TableOwner& owner) : owner_(owner) {}

  const Coordinates& coordinates() const { return coordinates_; }

  // Empties the table. When its cuts were those of a plain tiling they stay for the next use, which will
  // likely want the same, and all that changes is the generation.
  void reset(const Coordinates& coordinates, bool may_refine = true);

  // Refines the coordinates for a first access that would otherwise be widened.
  void adapt(const Region& region);

  // The cell that is exactly this region, or null.
  Cell* find(const Region& region);

  // Cuts along the box's faces and appends the cells inside. Returns whether it made a cut.
  bool collect(const Box& box, std::vector<Cell*>& cells);

  // Makes fewer cells of those that collect() gave. They must all hold the same.
  void merge(const Box& box);

  // Whether the accesses that the table has seen would order this one after whatever came before them all.
  // Only the cells are asked, so it may say no where trees hold the answer.
  bool shields(const Region& region, Mode mode);

  // Adds accesses to this table, of a task that has its number and its edges already. The step's joins are
  // new.
  const Step& recall(const Access* accesses, size_t count, Node node) {
    return owner_.recall(accesses, count, node);
  }

  // Each access earns the table some visits to cells, and wide ones spend them. So cells cost linear time.
  void count_access() {
    if (uses_cells()) {
      credit_ += kVisitsOfAccess;
    } else {
      --accesses_in_trees_;
    }
  }
  void spend(int64_t visits);
  bool overspent() const { return credit_ < 0; }

  // Empties the cells. The overlays must be moved too.
  void move_to_trees();
  // An access has met so many writes in the trees.
  void count_writes_met(size_t count);
  bool uses_cells() const { return accesses_in_trees_ == 0; }

  std::vector<Overlay*> overlays;  // Oldest first. Two of different modes never intersect.
  BoxTrees* trees = nullptr;       // All that they hold is older than the cells.
  Cursor* cursor = nullptr;        // Of an EdgeCache.

 private:
  // Enough to write each tile of a tensor and then use all of them a few times.
  static constexpr int64_t kVisitsOfAccess = 8;

  using Slot = Partition::Slot;

  bool is_last(int level) const { return level == coordinates_.levels() - 1; }
  bool is_empty(const Partition& partition, int level, Slot slot) const {
    return holds_cells(partition, level) ? slot.cell == nullptr : slot.inner == nullptr;
  }
  bool holds_cells(const Partition& partition, int level) const { return !partition.paged && is_last(level); }
  Cell* freshen(Cell* cell);
  Cell* search(const Region& region);
  void rebuild(const Coordinates& coordinates);
  void collect(Partition& partition, int level, const Box& box, std::vector<Cell*>& cells);
  void collect_slots(Partition& partition, int level, const Box& box, std::vector<Cell*>& cells);
  void fill(Slot& slot, int level);
  Partition* make_partition(int level);
  void cut(Partition& partition, int level, size_t index, int64_t position);
  void split_page(Partition& pages, size_t index);
  Slot copy_slot(const Partition& partition, int level, Slot slot);
  void release_slot(const Partition& partition, int level, Slot slot);
  void release(Partition* partition, int level);
  void merge(Partition& partition, int level, const Box& box);
  bool shields(Partition& partition, int level, const Box& box, Mode mode, int64_t& visits);
  void move_to_trees(const Partition& partition, int level, Box& box);

  TableOwner& owner_;
  Coordinates coordinates_;
  Partition* root_ = nullptr;
  TileCache tiles_;
  uint64_t generation_ = 0;
  int64_t cell_count_ = 0;
  int64_t credit_ = 0;
  int64_t accesses_in_trees_ = 0;  // Narrow ones, until cells are used again.
  bool touched_ = false;
  bool may_refine_ = true;
  bool plain_tiling_ = true;  // No cell was cut or merged after it had been touched.
};

inline size_t Partition::find(int64_t position) {
  // Programs mostly come back to the last interval, move on to the next, or start again.
  size_t index = position < slots[hint].begin ? 0 : hint;
  if (position >= slots[index + 1].begin) {
    ++index;
    if (position >= slots[index + 1].begin) index = search(position);
  }
  hint = static_cast<uint32_t>(index);
  return index;
}

inline Cell* Table::freshen(Cell* cell) {
  if (cell->generation != generation_) {
    cell->generation = generation_;
    cell->mode = Mode::Write;
    cell->current.clear();
    cell->previous.clear();
    touched_ = true;
  }
  return cell;
}

inline Cell* Table::find(const Region& region) {
  Cell* cell = tiles_.find(region, coordinates_.offset_of(region));
  if (cell == nullptr) cell = search(region);
  if (cell == nullptr) return nullptr;
  credit_ += kVisitsOfAccess;
  return freshen(cell);
}

}  // namespace tilestitch::stitch
