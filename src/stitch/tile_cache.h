// Finds the cell of a region that has been exactly one cell before, without working out its box.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "stitch/cell.h"
#include "stitch/coordinates.h"

namespace tilestitch::stitch {

// A slot is only a guess. The cell itself says which tile it is, and stops saying so when it is cut or
// released, so nothing here needs clearing. Cells are never freed, which makes an old slot safe to follow.
class TileCache {
 public:
  // `offset` is the region's address within its table.
  Cell* find(const Region& region, int64_t offset) const {
    Cell* cell = slots_[slot_of(offset)];
    if (cell == nullptr || cell->tile_offset != offset) return nullptr;
    const Layout& layout = layouts_[cell->tile_layout % kLayouts];
    return layout.number == cell->tile_layout && same_layout(layout.region, region) ? cell : nullptr;
  }

  // `last_number` counts layouts over all the tables that share a pool of cells.
  void add(const Region& region, int64_t offset, Cell& cell, uint64_t& last_number) {
    auto layout = std::find_if(layouts_.begin(), layouts_.end(), [&region](const Layout& known) {
      return known.number != kUnused && same_layout(known.region, region);
    });
    if (layout == layouts_.end()) {
      const size_t index = next_layout_++ % kLayouts;
      layout = layouts_.begin() + index;
      *layout = {++last_number * kLayouts + index, region};
    }
    if (cell.tile_layout == Cell::kNoTile && ++tiles_ > slots_.size() / 2) grow();
    if (offset != 0) low_bits_ = std::min(low_bits_, __builtin_ctzll(static_cast<uint64_t>(offset)));
    cell.tile_layout = layout->number;
    cell.tile_offset = offset;
    slots_[slot_of(offset)] = &cell;
  }

  // All the table's cells have been released.
  void clear() {
    tiles_ = 0;
    low_bits_ = 63;
  }

 private:
  // Whole tiles, and those at the edges.
  static constexpr size_t kLayouts = 4;
  static constexpr uint64_t kUnused = UINT64_MAX;
  static constexpr size_t kMostSlots = size_t{1} << 18;

  struct Layout {
    uint64_t number = kUnused;
    Region region;
  };

  // Neighbouring tiles get neighbouring slots, and only the high bits are scattered.
  size_t slot_of(int64_t offset) const {
    const uint64_t position = static_cast<uint64_t>(offset) >> low_bits_;
    return (position + (position >> slot_bits_) * 0x9e3779b1) & mask_;
  }

  void grow() {
    if (slots_.size() == kMostSlots) return;
    slot_bits_ += 2;
    mask_ = (size_t{1} << slot_bits_) - 1;
    slots_.assign(mask_ + 1, nullptr);
  }

  std::vector<Cell*> slots_ = std::vector<Cell*>(4);
  size_t mask_ = 3;
  int slot_bits_ = 2;
  int low_bits_ = 63;  // How many are zero in every offset.
  size_t tiles_ = 0;
  size_t next_layout_ = 0;
  std::array<Layout, kLayouts> layouts_;
};

}  // namespace tilestitch::stitch
