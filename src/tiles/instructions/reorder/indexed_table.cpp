#include "tiles/instructions/reorder/indexed_table.h"

#include <algorithm>

namespace tilestitch::tiles {

int64_t elements_of(const GlobalView& view) {
  return view.shape[0] * view.shape[1] * view.shape[2] * view.shape[3] * view.shape[4];
}

IndexedTable::IndexedTable(const Instruction& instruction, const GlobalView& view, const TileView& tile,
                           IndexMode mode)
    : instruction_(instruction),
      view_(view),
      out_of_bounds_(mode.out_of_bounds),
      boxed_(view.layout == pto::Layout::NZ && tile.order == Order::NZ),
      size_(bytes_of(view.type)),
      width_(boxed_ ? static_cast<int>(view.shape[0] * view.shape[1] * view.shape[4]) : tile.valid_cols),
      pitch_(view.stride[3]),
      count_(elements_of(view)) {
  if (mode.coalesce == pto::Coalesce::Elem) return;
  count_ = (boxed_ ? 1 : view.shape[0] * view.shape[1]) * view.shape[2] * view.shape[3];
  if (tile.location != TileType::Vec || !kIndexesByThreads[instruction.site.chip]) return;

  if (count_ != view.shape[3] || (count_ > 1 && pitch_ != width_)) {
    object(instruction,
           "takes a tensor of {} rows, {} elements apart, as {} rows that are {} apart on {}. Use a dense "
           "tensor of two dimensions, as wide as the tile's valid columns",
           count_, pitch_, view.shape[3], width_, instruction.chip().name);
  }
  count_ = view.shape[3];
  pitch_ = width_;
}

void IndexedTable::resolve(Places indices) const {
  using pto::ScatterOOB;
  const auto count = static_cast<uint32_t>(std::clamp<int64_t>(count_, 0, kNowhere));
  if (highest_place(indices) < count) return;
  for (uint32_t& index : indices) {
    if (index < count) continue;
    if (out_of_bounds_ == ScatterOOB::Skip || count == 0) {
      index = kNowhere;
    } else if (out_of_bounds_ == ScatterOOB::Undefined) {
      fail(instruction_,
           "is given index {}, but the tensor has only {} places. Keep each index below that, or choose a "
           "GatherOOB or ScatterOOB other than Undefined",
           static_cast<int32_t>(index), count);
    } else {
      index = out_of_bounds_ == ScatterOOB::Clamp ? count - 1 : index % count;
    }
  }
}

void IndexedTable::locate_elements(Places indices, GlobalUse use) const {
  resolve(indices);
  if (!boxed_ && monitor_ == nullptr) return;
  for (uint32_t& place : indices) {
    if (place == kNowhere) continue;
    if (boxed_) place = static_cast<uint32_t>(boxed_place(place / width_, place % width_));
    if (monitor_ != nullptr) monitor_->access_global(run_at(place), 1, 1, use);
  }
}

// The first two dimensions count the columns of boxes, and the third their rows.
int64_t IndexedTable::boxed_place(int64_t row, int64_t col) const {
  const auto& shape = view_.shape;
  const auto& stride = view_.stride;
  const int64_t box = col / shape[4];
  return box / shape[1] * stride[0] + box % shape[1] * stride[1] + row / shape[3] * stride[2] +
         row % shape[3] * stride[3] + col % shape[4] * stride[4];
}

}  // namespace tilestitch::tiles
