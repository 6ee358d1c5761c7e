#include "stitch/table.h"

#include <algorithm>

namespace tilestitch::stitch {
namespace {

// A cut moves half a page of 16-byte slots on average, which takes about as long as finding the page.
constexpr size_t kPageSlots = 256;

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
  Slot slot{0, {}};
  slot.cell = owner_.cells.take();
  slot.cell->generation = 0;
  for (int level = coordinates_.levels() - 1; level >= 0; --level) {
    root_ = start(owner_.partitions.take(), /*paged=*/false);
    root_->slots.push_back(slot);
    root_->slots.push_back({coordinates_.radix(level), {}});
    slot.inner = root_;
  }
  plain_tiling_ = true;
}

Cell* Table::search(const Region& region) {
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
  const uint64_t cuts_before = cuts_;
  collect(*root_, 0, box, cells);
  return cuts_ != cuts_before;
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
  ++cuts_;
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
  if (holds_cells(partition, level)) {
    Cell& original = *slot.cell;
    Cell& copy = *owner_.cells.take();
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
  if (holds_cells(partition, level)) {
    slot.cell->tile_layout = Cell::kNoTile;
    owner_.cells.give_back(slot.cell);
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
  coordinates_.cover(placement,
                     [&](const Box& box) { shielded = shielded && shields(*root_, 0, box, mode); });
  return shielded;
}

bool Table::shields(Partition& partition, int level, const Box& box, Mode mode) {
  size_t i = partition.find(std::max(box.begin[level], partition.slots.front().begin));
  for (; i < partition.count() && partition.slots[i].begin < box.end[level]; ++i) {
    const Slot slot = partition.slots[i];
    const bool shielded = holds_cells(partition, level)
                              ? slot.cell->generation == generation_ && slot.cell->shields(mode)
                              : shields(*slot.inner, partition.paged ? level : level + 1, box, mode);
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
