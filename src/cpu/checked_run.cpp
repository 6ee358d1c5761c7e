#include "cpu/checked_run.h"

#include <algorithm>

#include <fmt/core.h>

#include "ranks/exchange/call.h"
#include "tiles/peers/peer_log.h"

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
    view.is_symmetric = buffer.is_symmetric;
    view.rank = region.rank;
    std::copy_n(region.shape, region.rank, view.shape);
    std::copy_n(region.stride, region.rank, view.stride);
  }
  return views;
}

tiles::TaskName name_of(const schedule::Task& task) {
  return {task.kernel->name.c_str(), task.number, task.file, task.line};
}

tiles::PeerLog::Exchange exchange_of(const schedule::Task& task, std::span<const tiles::CheckedView> views) {
  using Kind = tiles::PeerLog::Exchange::Kind;
  const ranks::Call call = ranks::call_in(task.words);
  const Kind one_way = call.kind == ranks::Kind::Send ? Kind::Send : Kind::Receive;
  return {call.is_collective() ? Kind::Collective : one_way, call.peer, call.number, name_of(task), views};
}

}  // namespace

CheckedRun::CheckedRun(ChipId chip, bool is_watched, tiles::Hazards& hazards, tiles::PeerLog* peers)
    : chip_(chip),
      is_watched_(is_watched),
      hazards_(hazards),
      peers_(peers),
      run_([this](uint64_t earlier, uint64_t later) { return ordered(earlier, later); }) {}

void CheckedRun::on_buffer(const run::Buffer& buffer, bool has_values) {
  const detail::ByteRange range = detail::byte_range(buffer.whole);
  run_.allocated(reinterpret_cast<void*>(range.begin), static_cast<size_t>(range.end - range.begin),
                 has_values);
}

void* CheckedRun::on_node(const run::NodeNote& note) {
  const schedule::Task& task = *note.task;
  add_to_graph(note);
  std::vector<tiles::CheckedView> views;
  if (task.kernel != nullptr) views = views_of(note);
  const tiles::PeerStrand strand = peers_ != nullptr ? add_to_log(note, views) : tiles::PeerStrand();
  if (task.kernel == nullptr) return nullptr;
  Attachment& attachment = attachments_.emplace_back();
  attachment.check.emplace(run_, chip_, std::move(views), is_watched_ && !task.kernel->is_exchange, strand);
  attachment.blocks_left = task.blocks;
  return &attachment;
}

void CheckedRun::add_to_graph(const run::NodeNote& note) {
  const schedule::Task& task = *note.task;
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
  if (task.kernel == nullptr) return;
  node_of_task_.resize(task.number + 1);
  node_of_task_[task.number] = node;
}

// It also gives symmetric views their places.
tiles::PeerStrand CheckedRun::add_to_log(const run::NodeNote& note, std::vector<tiles::CheckedView>& views) {
  const schedule::Task& task = *note.task;
  for (tiles::CheckedView& view : views) {
    if (view.is_symmetric) peers_->locate(view);
  }
  std::optional<tiles::PeerLog::Exchange> exchange;
  if (task.kernel != nullptr && task.kernel->is_exchange) {
    exchange = exchange_of(task, views);
  } else if (std::ranges::any_of(views, &tiles::CheckedView::is_symmetric)) {
    return {peers_, peers_->add_kernel(name_of(task))};
  }
  std::vector<uint64_t> predecessors(note.edge_count);
  for (size_t index = 0; index < note.edge_count; ++index) predecessors[index] = note.edges[index].from;
  peers_->add_node(note.node, predecessors, exchange ? &*exchange : nullptr);
  return {};
}

void CheckedRun::on_wait() {
  if (peers_ != nullptr) peers_->add_wait();
}

void CheckedRun::on_symmetric(const std::vector<uint64_t>& addresses, int64_t bytes, run::Site site) {
  peers_->add_symmetric(addresses, bytes, {.file = site.file, .line = static_cast<int32_t>(site.line)});
}

void CheckedRun::on_exchange_begin(const schedule::Task& task) {
  const bool is_defined = check_of(task)->use_whole_views();
  end_blocks(task, task.blocks);
  if (is_defined) return;
  hazards_.add(
      {.rule = device::Rule::Undefined,
       .is_error = true,
       .at = {task.file, task.line},
       .other = {},
       .message = fmt::format("{} (task {}) reads scratch that nothing has written. Write it first, or "
                              "make it with g.zeros",
                              task.kernel->name, task.number),
       .task = task.number});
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
