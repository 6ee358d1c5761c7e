// Where indices lead in a tensor in global memory.
#pragma once

#include <pto/cpu/indexed.hpp>

#include "tiles/instructions/monitor.h"
#include "tiles/instructions/reorder/places.h"

namespace tilestitch::tiles {

int64_t elements_of(const GlobalView& view);

// A tensor as MGATHER or MSCATTER addresses it, for one call with this tile.
class IndexedTable {
 public:
  IndexedTable(const Instruction& instruction, const GlobalView& view, const TileView& tile, IndexMode mode);

  uint8_t* data() const { return static_cast<uint8_t*>(view_.data); }
  int width() const { return width_; }  // How many elements of a row are moved.

  // Brings each index within bounds, or drops it.
  void resolve(Places indices) const;

  // Turns indices of elements into their places from data(), and tells the monitor of them.
  void locate_elements(Places indices, GlobalUse use) const;

  Matrix run_at(int64_t place) const { return row_major({data() + place * size_, 0}, size_); }

  // Calls visit(run, column, count) for each run of adjacent elements in a row, and tells the monitor of it.
  template <class Visit>
  void for_each_run(int64_t row, GlobalUse use, const Visit& visit) const {
    const int count = boxed_ ? static_cast<int>(view_.shape[4]) : width_;
    for (int col = 0; col < width_; col += count) {
      const Matrix run = run_at(boxed_ ? boxed_place(row, col) : row * pitch_);
      if (monitor_ != nullptr) monitor_->access_global(run, 1, count, use);
      visit(run, col, count);
    }
  }

 private:
  int64_t boxed_place(int64_t row, int64_t col) const;

  const Instruction& instruction_;
  const GlobalView& view_;
  CoreMonitor* monitor_ = this_core().monitor;
  pto::ScatterOOB out_of_bounds_;
  bool boxed_;
  int size_;
  int width_;
  int64_t pitch_;
  int64_t count_;  // Of the rows or elements that an index can name.
};

}  // namespace tilestitch::tiles
