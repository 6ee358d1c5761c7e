#include "run/capture/graph_capture.h"

#include "stitch/table.h"

namespace tilestitch::run {

GraphCapture::GraphCapture(Submitter& submitter) : submitter_(submitter) {
  submitter_.capture = this;
}

GraphCapture::GraphCapture(Submitter& submitter, const std::vector<const detail::TensorView*>& bases)
    : GraphCapture(submitter) {
  graph_->has_boundary_ = true;
  for (const detail::TensorView* view : bases) {
    add_slot(buffer_of(*view), view->region, /*is_base=*/true);
    bases_.push_back(buffer_of(*view).table);
  }
}

GraphCapture::~GraphCapture() {
  give_up();
}

void GraphCapture::give_up() {
  graph_.reset();
  if (submitter_.capture == this) submitter_.capture = nullptr;
}

std::unique_ptr<CapturedGraph> GraphCapture::finish() {
  if (live_scratch_ > 0) give_up();
  std::unique_ptr<CapturedGraph> graph = std::move(graph_);
  give_up();
  return graph;
}

uint32_t GraphCapture::add_slot(const Buffer& buffer, const Region& region, bool is_base) {
  const auto slot = static_cast<uint32_t>(graph_->slots_.size());
  const uint32_t first = is_base ? first_slot_of_table_.emplace(buffer.table, slot).first->second : slot;
  graph_->slots_.push_back(
      {region, buffer.table->coordinates(), static_cast<int32_t>(first), buffer.tracked, is_base});
  return slot;
}

void GraphCapture::on_argument() {
  if (graph_->has_boundary_) give_up();
}

void GraphCapture::on_buffer(const Buffer& buffer, bool has_values) {
  const bool is_scratch = buffer.kind == Buffer::Kind::Scratch;
  if (!is_scratch && graph_->has_boundary_) return give_up();
  const uint32_t slot = add_slot(buffer, buffer.whole, /*is_base=*/!is_scratch);
  slot_of_buffer_[&buffer] = slot;
  if (!is_scratch) return;
  CapturedGraph::Entry& entry = graph_->entries_.emplace_back();
  entry.kind = has_values ? CapturedGraph::Kind::AllocateZeroed : CapturedGraph::Kind::Allocate;
  entry.site = buffer.site;
  entry.first_use = slot;
  ++live_scratch_;
}

void GraphCapture::on_release(const Buffer& buffer) {
  const auto found = slot_of_buffer_.find(&buffer);
  if (found == slot_of_buffer_.end()) return give_up();
  CapturedGraph::Entry& entry = graph_->entries_.emplace_back();
  entry.kind = CapturedGraph::Kind::Release;
  entry.site = buffer.site;
  entry.first_use = found->second;
  slot_of_buffer_.erase(found);
  --live_scratch_;
}

void GraphCapture::on_open(std::string_view label, schedule::StackId stack) {
  if (graph_->bytes() > kMaxCapturedBytes) return give_up();
  CapturedGraph::Entry& entry = graph_->entries_.emplace_back();
  entry.kind = CapturedGraph::Kind::OpenScope;
  entry.first_use = static_cast<uint32_t>(graph_->labels_.size());
  entry.stack = stack;
  graph_->labels_.emplace_back(label);
}

void GraphCapture::on_close() {
  graph_->entries_.emplace_back().kind = CapturedGraph::Kind::CloseScope;
}

// A view of one of a function's tensors lies within it. If it meets another too, the two overlap, and then
// they are the same distance apart whenever the graph is played: either will do.
uint32_t GraphCapture::find_slot(const detail::TensorView& view) const {
  const Buffer& buffer = buffer_of(view);
  if (const auto own = slot_of_buffer_.find(&buffer); own != slot_of_buffer_.end()) return own->second;

  uint32_t found = kNoSlot;
  for (uint32_t slot = 0; slot < bases_.size(); ++slot) {
    if (bases_[slot] != buffer.table) continue;
    const CapturedGraph::Slot& base = graph_->slots_[slot];
    stitch::Placement placement;
    const stitch::Fit fit = base.coordinates.place(view.region, placement);
    if (fit == stitch::Fit::Empty) return slot;
    // A widened view seems to touch bytes that it does not, so it can be trusted neither to shield another
    // nor to tell two tensors apart.
    if (fit == stitch::Fit::Widened) {
      if (buffer.tracked || found != kNoSlot) return kNoSlot;
      found = slot;
    } else if (base.coordinates.overlap(view.region, base.region)) {
      return slot;
    }
  }
  return found;
}

void GraphCapture::on_submission(const detail::Submission& submission) {
  CapturedGraph& graph = *graph_;
  if (submission.after_count > 0 || submission.condition != nullptr || submission.meets_peers ||
      graph.bytes() > kMaxCapturedBytes) {
    return give_up();
  }
  CapturedGraph::Entry entry;
  entry.kernel = submission.kernel;
  entry.site = submission.site;
  entry.first_use = static_cast<uint32_t>(graph.uses_.size());
  entry.use_count = submission.operand_count;
  entry.word_count = submission.word_count;
  entry.blocks = submission.blocks;
  entry.together = submission.together;
  entry.is_exchange = submission.kernel != nullptr && submission.kernel->is_exchange;
  entry.stack = submission.stack;
  for (uint32_t i = 0; i < submission.operand_count; ++i) {
    const detail::Operand& operand = submission.operands[i];
    const uint32_t slot = find_slot(*operand.view);
    if (slot == kNoSlot || !operand.ordered) return give_up();
    graph.uses_.push_back({operand.view->region, slot, operand.role});
    if (operand.word == detail::Operand::kNoWord) continue;
    graph.relocations_.push_back({static_cast<uint32_t>(operand.word), slot});
    ++entry.relocation_count;
  }
  graph.words_.insert(graph.words_.end(), submission.words, submission.words + submission.word_count);
  graph.entries_.push_back(entry);
  if (graph.views_.size() < entry.use_count) {
    graph.views_.resize(entry.use_count);
    graph.operands_.resize(entry.use_count);
  }
}

}  // namespace tilestitch::run
