#include "tiles/check/view_bytes.h"

#include <algorithm>

namespace tilestitch::tiles {

ViewBytes::ViewBytes(const CheckedView& view)
    : begin(address_of(view.data)), end(begin), run_bytes(view.element_bytes) {
  std::vector<std::pair<int64_t, int64_t>> axes;  // Stride and extent.
  for (int axis = 0; axis < view.rank; ++axis) {
    const int64_t stride = view.stride[axis] * view.element_bytes;
    if (view.shape[axis] == 0) run_bytes = 0;
    if (view.shape[axis] <= 1 || stride == 0) continue;
    if (stride < 0) begin += stride * (view.shape[axis] - 1);
    axes.emplace_back(std::abs(stride), view.shape[axis]);
  }
  if (run_bytes == 0) axes.clear();
  std::sort(axes.begin(), axes.end(), std::greater());
  for (; !axes.empty() && axes.back().first <= run_bytes; axes.pop_back()) {
    run_bytes += axes.back().first * (axes.back().second - 1);
  }
  end = begin + run_bytes;
  for (const auto& [stride, extent] : axes) {
    stride_[rank_] = stride;
    extent_[rank_++] = extent;
    end += stride * (extent - 1);
  }
}

int64_t ViewBytes::locate(int64_t address, int64_t* index) const {
  int64_t offset = address - begin;
  for (int axis = 0; axis < rank_; ++axis) {
    index[axis] = std::min(offset / stride_[axis], extent_[axis] - 1);
    offset -= index[axis] * stride_[axis];
  }
  return offset;
}

int64_t ViewBytes::packed(int64_t address) const {
  int64_t index[kMaxRank];
  const int64_t offset = locate(address, index);
  int64_t run = 0;
  for (int axis = 0; axis < rank_; ++axis) run = run * extent_[axis] + index[axis];
  return run * run_bytes + offset;
}

bool ViewBytes::has_separate_runs() const {
  int64_t reach = run_bytes;
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    if (stride_[axis] < reach) return false;
    reach += stride_[axis] * (extent_[axis] - 1);
  }
  return true;
}

int64_t ViewBytes::room(int64_t address) const {
  if (address < begin || address >= end) return 0;
  return room_from(/*axis=*/0, address - begin, end - begin);
}

// `reach` is that of this axis and the later ones. Where runs interleave, several indices may hold the
// offset.
int64_t ViewBytes::room_from(int axis, int64_t offset, int64_t reach) const {
  if (axis == rank_) return run_bytes - offset;
  const int64_t stride = stride_[axis];
  reach -= stride * (extent_[axis] - 1);
  for (int64_t index = std::min(offset / stride, extent_[axis] - 1);
       index >= 0 && offset - index * stride < reach; --index) {
    if (const int64_t room = room_from(axis + 1, offset - index * stride, reach); room > 0) return room;
  }
  return 0;
}

bool ViewBytes::plainly_contains(const Span& span) const {
  if (span.begin < begin || span.end() > end) return false;
  int64_t index[kMaxRank];
  const int64_t left = run_bytes - locate(span.begin, index);
  if (span.end() - span.begin <= left) return true;
  for (int axis = 0; axis < rank_ && span.bytes <= left; ++axis) {
    if (span.pitch == stride_[axis] && index[axis] + span.count <= extent_[axis]) return true;
  }
  return false;
}

int64_t ViewBytes::runs() const {
  int64_t count = run_bytes == 0 ? 0 : 1;
  for (int axis = 0; axis < rank_; ++axis) count *= extent_[axis];
  return count;
}

int64_t ViewBytes::run(int64_t index) const {
  int64_t address = begin;
  for (int axis = rank_ - 1; axis > 0; index /= extent_[axis--])
    address += index % extent_[axis] * stride_[axis];
  return address + index * stride_[0];
}

}  // namespace tilestitch::tiles
