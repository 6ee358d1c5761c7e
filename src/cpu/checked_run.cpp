#include "cpu/checked_run.h"

#include <algorithm>
#include <set>

namespace tilestitch::cpu {
namespace {

std::vector<tiles::CheckedView> views_of(const run::NodeNote& note) {
  const detail::Signature& signature = note.task->kernel->signature;
  std::vector<tiles::CheckedView> views;
  views.reserve(note.operand_count);
  uint32_t parameter = 0;
  for (size_t index = 0; index < note.operand_count; ++index, ++parameter) {
    while (parameter < signature.count && signature.parameters[parameter].role == detail::Role::Scalar)
      ++parameter;
    const detail::Operand& operand = note.operands[index];
    const run::Buffer& buffer = run::buffer_of(*operand.view);
    const Region& region = operand.view->region;

    tiles::CheckedView& view = views.emplace_back();
    view.name =
        "argument " + std::to_string(parameter + 1) + (buffer.name.empty() ? "" : " ('" + buffer.name + "')");
    view.role = operand.role;
    view.element_bytes = region.element_bytes;
    view.data = reinterpret_cast<const void*>(region.address);
    view.origin = reinterpret_cast<const void*>(detail::byte_range(buffer.whole).begin);
    view.needs_dcci = operand.needs_dcci;
    view.rank = region.rank;
    std::copy_n(region.shape, region.rank, view.shape);
    std::copy_n(region.stride, region.rank, view.stride);
  }
  return views;
}

}  // namespace

CheckedRun::CheckedRun(ChipId chip)
    : chip_(chip), run_([this](uint64_t earlier, uint64_t later) { return ordered(earlier, later); }) {}

void CheckedRun::on_buffer(const run::Buffer& buffer, bool has_values) {
  const detail::ByteRange range = detail::byte_range(buffer.whole);
  run_.allocated(reinterpret_cast<void*>(range.begin), static_cast<size_t>(range.end - range.begin),
                 has_values);
}

void* CheckedRun::on_node(const run::NodeNote& note) {
  const schedule::Task& task = *note.task;
  {
    const std::lock_guard lock(mutex_);
    for (size_t index = 0; index < note.edge_count; ++index)
      edges_.emplace_back(note.node, note.edges[index].from);
    if (task.kernel == nullptr) return nullptr;
    node_of_task_.resize(task.number + 1);
    node_of_task_[task.number] = note.node;
  }
  Attachment& attachment = attachments_.emplace_back();
  attachment.check.emplace(run_, chip_, task.kernel->name, task.number, views_of(note));
  attachment.blocks_left = task.blocks;
  return &attachment;
}

void CheckedRun::end_blocks(const schedule::Task& task, int32_t blocks) {
  auto& attachment = *static_cast<Attachment*>(task.extras->attachment);
  if (attachment.blocks_left.fetch_sub(blocks) == blocks) attachment.check.reset();
}

bool CheckedRun::ordered(uint64_t earlier, uint64_t later) {
  const std::lock_guard lock(mutex_);
  const schedule::Node goal = node_of_task_[earlier];
  // Edges lead to earlier nodes, so taking the latest first visits each node once.
  std::set<schedule::Node> frontier = {node_of_task_[later]};
  while (!frontier.empty()) {
    const schedule::Node node = frontier.extract(std::prev(frontier.end())).value();
    auto edge = std::partition_point(edges_.begin(), edges_.end(),
                                     [&](const auto& each) { return each.first < node; });
    for (; edge != edges_.end() && edge->first == node; ++edge) {
      if (edge->second == goal) return true;
      if (edge->second > goal) frontier.insert(edge->second);
    }
  }
  return false;
}

}  // namespace tilestitch::cpu
