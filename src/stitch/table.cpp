#include "stitch/table.h"

#include <algorithm>

namespace tilestitch::stitch {
namespace {

// A cut moves half a page of 16-byte slots on average, which takes about as long as finding the page.
constexpr size_t kPageSlots = 256;
// An access with no more visits is cheaper in cells than in a tree, so it spends nothing.
constexpr int64_t kFreeVisits = 32;
// A table starts with this many, so the graphs of small programs have direct edges.
constexpr int64_t kFirstVisits = 4096;
// What making a cell costs.
constexpr int64_t kVisitsOfCut = 8;
// Going back to cells in vain costs about as much as a hundred accesses to trees.
constexpr int64_t kAccessesInTrees = 1024;

Partition* start(Partition* partition, bool paged) {
  partition->slots.clear();
  partition->hint = 0;
  partition->paged = paged;
  return partition;
}

}  // namespace

size_t Partition::search(int64_t position) const {
  const Slot* first = slots.data();
  for (size_t length = count(); length > 1; length -= length / 2) {
    const Slot* middle = first + length / 2;
    first = middle->begin <= position ? middle : first;
  }
  return static_cast<size_t>(first - slots.data());
}

void Table::reset(const Coordinates& coordinates, bool may_refine) {
  if (root_ != nullptr && plain_tiling_ && coordinates_.same_pitches(coordinates)) {
    coordinates_ = coordinates;
  } else {
    rebuild(coordinates);
  }
  ++generation_;
  touched_ = false;
  may_refine_ = may_refine;
  credit_ = kFirstVisits;
  accesses_in_trees_ = 0;
}

// A long past of cheap accesses must not pay for cutting the table into millions of cells.
void Table::spend(int64_t visits) {
  if (visits <= kFreeVisits) return;
  credit_ = std::min(credit_, kFirstVisits + kVisitsOfAccess * cell_count_) - visits;
}

void Table::count_writes_met(size_t count) {
  if (!uses_cells() && count > size_t{kFreeVisits}) accesses_in_trees_ = kAccessesInTrees;
}

void Table::move_to_trees() {
  if (trees == nullptr) {
    trees = owner_.trees.take();
    for (BoxTree& tree : trees->all) tree.reset(coordinates_.levels());
  }
  Box box{};
  owner_.coalescer.begin(*trees, coordinates_.levels());
  move_to_trees(*root_, 0, box);
  owner_.coalescer.end();
  rebuild(coordinates_);
  touched_ = true;
  credit_ = 0;
  accesses_in_trees_ = kAccessesInTrees;
}

void Table::move_to_trees(const Partition& partition, int level, Box& box) {
  for (size_t i = 0; i < partition.count(); ++i) {
    const Slot slot = partition.slots[i];
    if (is_empty(partition, level, slot)) continue;
    box.begin[level] = slot.begin;
    box.end[level] = partition.slots[i + 1].begin;
    if (!holds_cells(partition, level)) {
      move_to_trees(*slot.inner, partition.paged ? level : level + 1, box);
    } else if (slot.cell->generation == generation_) {
      const Cell& cell = *slot.cell;
      for (const Node member : cell.previous) owner_.coalescer.add(box, member, cell.previous_mode);
      for (const Node member : cell.current) owner_.coalescer.add(box, member, cell.mode);
    }
  }
}

void Table::adapt(const Region& region) {
  Placement placement;
  if (touched_ || !may_refine_ || coordinates_.place(region, placement) != Fit::Widened) return;
  Coordinates finer = coordinates_;
  finer.refine(region);
  reset(finer, /*may_refine=*/false);
}

void Table::rebuild(const Coordinates& coordinates) {
  if (root_ != nullptr) release(root_, 0);
  coordinates_ = coordinates;
  tiles_.clear();
  root_ = make_partition(0);
  cell_count_ = 0;
  plain_tiling_ = true;
}

Partition* Table::make_partition(int level) {
  Partition* partition = start(owner_.partitions.take(), /*paged=*/false);
  partition->slots.emplace_back();
  partition->slots.emplace_back().begin = coordinates_.radix(level);
  if (is_last(level)) partition->slots[0].cell = nullptr;
  return partition;
}

void Table::fill(Slot& slot, int level) {
  if (is_last(level)) {
    slot.cell = owner_.cells.take();
    slot.cell->generation = 0;
    ++cell_count_;
  } else {
    slot.inner = make_partition(level + 1);
  }
}

Cell* Table::search(const Region& region) {
  if (!uses_cells()) return nullptr;
  Placement placement;
  Box box;
  if (coordinates_.place(region, placement) != Fit::Exact || placement.offset < 0 ||
      coordinates_.locate(placement, box) != 0) {
    return nullptr;
  }
  Partition* partition = root_;
  for (int level = 0;; ++level) {
    const int64_t begin = box.begin[level];
    if (partition->paged) partition = partition->slots[partition->find(begin)].inner;
    const Slot* slot = &partition->slots[partition->find(begin)];
    if (slot[0].begin != begin || slot[1].begin != box.end[level]) return nullptr;
    if (is_empty(*partition, level, *slot)) return nullptr;
    if (is_last(level)) {
      tiles_.add(region, coordinates_.offset_of(region), *slot->cell, owner_.tile_layouts);
      return slot->cell;
    }
    partition = slot->inner;
  }
}

bool Table::collect(const Box& box, std::vector<Cell*>& cells) {
  // This use does not start with a tile of the last one, so the old cuts would only be in the way.
  if (!touched_) rebuild(coordinates_);
  const size_t first = cells.size();
  const int64_t count_before = cell_count_;
  collect(*root_, 0, box, cells);
  const int64_t made = cell_count_ - count_before;
  spend(static_cast<int64_t>(cells.size() - first) + kVisitsOfCut * made);
  return made > 0;
}

void Table::collect(Partition& partition, int level, const Box& box, std::vector<Cell*>& cells) {
  if (partition.paged) {
    for (size_t i = partition.find(box.begin[level]); partition.slots[i].begin < box.end[level]; ++i) {
      Partition& page = *partition.slots[i].inner;
      collect_slots(page, level, box, cells);
      if (page.count() > kPageSlots) split_page(partition, i++);
    }
    return;
  }
  collect_slots(partition, level, box, cells);
  if (partition.count() > kPageSlots) {
    Partition* page = start(owner_.partitions.take(), /*paged=*/false);
    page->slots.assign(partition.slots.begin(), partition.slots.end());
    start(&partition, /*paged=*/true);
    partition.slots.push_back({0, {page}});
    partition.slots.push_back(page->slots.back());
    split_page(partition, 0);
  }
}

void Table::collect_slots(Partition& partition, int level, const Box& box, std::vector<Cell*>& cells) {
  const int64_t begin = std::max(box.begin[level], partition.slots.front().begin);
  const int64_t end = std::min(box.end[level], partition.slots.back().begin);
  size_t i = partition.find(begin);
  if (partition.slots[i].begin < begin) cut(partition, level, i++, begin);
  for (; partition.slots[i].begin < end; ++i) {
    if (partition.slots[i + 1].begin > end) cut(partition, level, i, end);
    if (is_empty(partition, level, partition.slots[i])) fill(partition.slots[i], level);
    if (is_last(level)) {
      cells.push_back(freshen(partition.slots[i].cell));
    } else {
      collect(*partition.slots[i].inner, level + 1, box, cells);
    }
  }
}

void Table::cut(Partition& partition, int level, size_t index, int64_t position) {
  Slot upper = copy_slot(partition, level, partition.slots[index]);
  upper.begin = position;
  partition.slots.insert(partition.slots.begin() + static_cast<ptrdiff_t>(index) + 1, upper);
}

void Table::split_page(Partition& pages, size_t index) {
  Partition& lower = *pages.slots[index].inner;
  Partition* upper = start(owner_.partitions.take(), /*paged=*/false);
  const auto middle = lower.slots.begin() + static_cast<ptrdiff_t>(lower.count() / 2);
  upper->slots.assign(middle, lower.slots.end());
  lower.slots.erase(middle + 1, lower.slots.end());
  lower.hint = 0;
  pages.slots.insert(pages.slots.begin() + static_cast<ptrdiff_t>(index) + 1,
                     {upper->slots[0].begin, {upper}});
}

Table::Slot Table::copy_slot(const Partition& partition, int level, Slot slot) {
  if (is_empty(partition, level, slot)) return slot;
  if (holds_cells(partition, level)) {
    Cell& original = *slot.cell;
    Cell& copy = *owner_.cells.take();
    ++cell_count_;
    original.tile_layout = Cell::kNoTile;
    copy.generation = original.generation;
    if (original.generation == generation_) {
      plain_tiling_ = false;
      owner_.fold(original.previous, original.previous_mode);
      owner_.fold(original.current, original.mode);
      copy.mode = original.mode;
      copy.previous_mode = original.previous_mode;
      copy.current.assign(original.current);
      copy.previous.assign(original.previous);
    }
    slot.cell = &copy;
    return slot;
  }
  const Partition& original = *slot.inner;
  Partition* copy = start(owner_.partitions.take(), original.paged);
  for (size_t i = 0; i < original.count(); ++i) {
    copy->slots.push_back(copy_slot(original, partition.paged ? level : level + 1, original.slots[i]));
  }
  copy->slots.push_back(original.slots.back());
  slot.inner = copy;
  return slot;
}

void Table::release_slot(const Partition& partition, int level, Slot slot) {
  if (is_empty(partition, level, slot)) return;
  if (holds_cells(partition, level)) {
    slot.cell->tile_layout = Cell::kNoTile;
    owner_.cells.give_back(slot.cell);
    --cell_count_;
  } else {
    release(slot.inner, partition.paged ? level : level + 1);
  }
}

// Last first, so that the pool hands the cells out again in the order in which they lay.
void Table::release(Partition* partition, int level) {
  for (size_t i = partition->count(); i-- > 0;) release_slot(*partition, level, partition->slots[i]);
  owner_.partitions.give_back(partition);
}

bool Table::shields(const Region& region, Mode mode) {
  Placement placement;
  if (coordinates_.place(region, placement) == Fit::Empty) return true;
  bool shielded = true;
  int64_t visits = 0;
  coordinates_.cover(placement,
                     [&](const Box& box) { shielded = shielded && shields(*root_, 0, box, mode, visits); });
  spend(visits);
  return shielded;
}

bool Table::shields(Partition& partition, int level, const Box& box, Mode mode, int64_t& visits) {
  size_t i = partition.find(std::max(box.begin[level], partition.slots.front().begin));
  for (; i < partition.count() && partition.slots[i].begin < box.end[level]; ++i) {
    const Slot slot = partition.slots[i];
    if (is_empty(partition, level, slot)) return false;
    ++visits;
    const bool shielded = holds_cells(partition, level)
                              ? slot.cell->generation == generation_ && slot.cell->shields(mode)
                              : shields(*slot.inner, partition.paged ? level : level + 1, box, mode, visits);
    if (!shielded) return false;
  }
  return true;
}

void Table::merge(const Box& box) {
  plain_tiling_ = false;
  merge(*root_, 0, box);
}

void Table::merge(Partition& partition, int level, const Box& box) {
  bool spans_inner_levels = true;
  for (int inner = level + 1; inner < coordinates_.levels(); ++inner) {
    spans_inner_levels &= box.begin[inner] == 0 && box.end[inner] == coordinates_.radix(inner);
  }
  std::vector<Slot>& slots = partition.slots;
  size_t kept = partition.find(std::max(box.begin[level], slots.front().begin));
  size_t i = kept;
  bool previous_is_inside = false;
  for (; i < partition.count() && slots[i].begin < box.end[level]; ++i) {
    const bool is_inside =
        spans_inner_levels && slots[i].begin >= box.begin[level] && slots[i + 1].begin <= box.end[level];
    if (is_inside && previous_is_inside) {
      if (partition.paged) slots[kept - 1].inner->slots.back().begin = slots[i + 1].begin;
      release_slot(partition, level, slots[i]);
    } else {
      if (holds_cells(partition, level)) {
        slots[i].cell->tile_layout = Cell::kNoTile;
      } else {
        merge(*slots[i].inner, partition.paged ? level : level + 1, box);
      }
      slots[kept++] = slots[i];
    }
    previous_is_inside = is_inside;
  }
  slots.erase(slots.begin() + static_cast<ptrdiff_t>(kept), slots.begin() + static_cast<ptrdiff_t>(i));
}

}  // namespace tilestitch::stitch
