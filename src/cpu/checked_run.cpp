#include "cpu/checked_run.h"

#include <algorithm>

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
    const detail::ByteRange whole = detail::byte_range(buffer.whole);
    view.origin = reinterpret_cast<const void*>(whole.begin);
    view.tensor_bytes = whole.end - whole.begin;
    view.needs_dcci = operand.needs_dcci;
    view.rank = region.rank;
    std::copy_n(region.shape, region.rank, view.shape);
    std::copy_n(region.stride, region.rank, view.stride);
  }
  return views;
}

}  // namespace

CheckedRun::CheckedRun(ChipId chip, bool is_watched)
    : chip_(chip),
      is_watched_(is_watched),
      run_([this](uint64_t earlier, uint64_t later) { return ordered(earlier, later); }) {}

void CheckedRun::on_buffer(const run::Buffer& buffer, bool has_values) {
  const detail::ByteRange range = detail::byte_range(buffer.whole);
  run_.allocated(reinterpret_cast<void*>(range.begin), static_cast<size_t>(range.end - range.begin),
                 has_values);
}

void* CheckedRun::on_node(const run::NodeNote& note) {
  const schedule::Task& task = *note.task;
  {
    const std::lock_guard lock(mutex_);
    const schedule::Node first = first_node_.value_or(note.node);
    first_node_ = first;
    while (graph_.size() < note.node - first) graph_.add({});  // Those that only return scratch.
    predecessors_.clear();
    for (size_t index = 0; index < note.edge_count; ++index) {
      const schedule::Node from = note.edges[index].from;
      if (from >= first) predecessors_.push_back(static_cast<Reachability::Node>(from - first));
    }
    const Reachability::Node node = graph_.add(predecessors_);
    if (task.kernel == nullptr) return nullptr;
    node_of_task_.resize(task.number + 1);
    node_of_task_[task.number] = node;
  }
  if (task.kernel->is_exchange) return nullptr;
  Attachment& attachment = attachments_.emplace_back();
  attachment.check.emplace(run_, chip_, views_of(note), is_watched_);
  attachment.blocks_left = task.blocks;
  return &attachment;
}

void CheckedRun::end_blocks(const schedule::Task& task, int32_t blocks) {
  auto& attachment = *static_cast<Attachment*>(task.extras->attachment);
  if (attachment.blocks_left.fetch_sub(blocks) == blocks) attachment.check.reset();
}

bool CheckedRun::ordered(uint64_t earlier, uint64_t later) {
  const std::lock_guard lock(mutex_);
  return graph_.leads(node_of_task_[earlier], node_of_task_[later]);
}

}  // namespace tilestitch::cpu
