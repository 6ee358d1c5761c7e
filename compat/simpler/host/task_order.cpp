#include "task_order.h"

#include <algorithm>
#include <stdexcept>

namespace tilestitch::simpler {

View::View(uint64_t memory, int64_t offset, int32_t element_bytes, const std::vector<int64_t>& shape,
           const std::vector<int64_t>& strides)
    : memory(memory), region{offset, element_bytes, static_cast<int32_t>(shape.size()), {}, {}} {
  if (shape.size() > kMaxRank || strides.size() != shape.size())
    throw std::invalid_argument("a tensor has too many axes, or lacks a stride for one");
  std::ranges::copy(shape, region.shape);
  std::ranges::copy(strides, region.stride);
}

std::set<TaskOrder::Task> TaskOrder::writers_of(const View& view) {
  std::vector<stitch::Node> pending;
  for (const stitch::Edge& edge : add(memory_of(view), view.region, stitch::Mode::Read).edges)
    pending.push_back(edge.from);

  std::set<Task> tasks;
  std::set<stitch::Node> seen;
  while (!pending.empty()) {
    const stitch::Node node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    if (const auto writer = writers_.find(node); writer != writers_.end()) tasks.insert(writer->second);
    for (auto [edge, end] = joined_.equal_range(node); edge != end; ++edge) pending.push_back(edge->second);
  }
  return tasks;
}

void TaskOrder::add_writer(Task task, const View& view) {
  Memory& memory = memory_of(view);
  memory.writes.emplace_back(task, view.region);
  stitch_write(memory, task, view.region);
}

// A table tells views apart exactly only in the layouts that it was opened with, and those come one by one.
// So a new layout gets a new table, which is told of the writes so far.
TaskOrder::Memory& TaskOrder::memory_of(const View& view) {
  Memory& memory = memories_[view.memory];
  Region layout = view.region;
  layout.address = 0;
  for (int axis = 0; axis < layout.rank; ++axis) layout.shape[axis] = layout.shape[axis] > 1 ? 2 : 1;
  const auto is_same = [&layout](const Region& known) {
    return known.element_bytes == layout.element_bytes && std::ranges::equal(known.shape, layout.shape) &&
           std::ranges::equal(known.stride, layout.stride);
  };
  if (std::ranges::any_of(memory.layouts, is_same)) return memory;

  memory.layouts.push_back(layout);
  if (memory.table != nullptr) stitcher_.close(memory.table);
  memory.table = stitcher_.open(memory.layouts.data(), memory.layouts.size());
  for (const auto& [task, region] : memory.writes) stitch_write(memory, task, region);
  return memory;
}

const stitch::Step& TaskOrder::add(const Memory& memory, const Region& region, stitch::Mode mode) {
  const stitch::Access access{memory.table, &region, mode};
  const stitch::Step& step = stitcher_.add(&access, 1);
  for (const stitch::Join& join : step.joins) {
    for (size_t i = 0; i < join.edge_count; ++i)
      joined_.emplace(join.node, step.join_edges[join.first_edge + i].from);
  }
  return step;
}

// Writers are not ordered among themselves, so a reader must wait for them all, as for accumulating tasks.
void TaskOrder::stitch_write(const Memory& memory, Task task, const Region& region) {
  writers_.emplace(add(memory, region, stitch::Mode::Accumulate).node, task);
}

}  // namespace tilestitch::simpler
