#include "schedule/recorder.h"

#include "stitch/table.h"

namespace tilestitch::schedule {

Recorder::Recorder(Submitter& submitter) : submitter_(submitter) {
  submitter_.recorder = this;
}

Recorder::Recorder(Submitter& submitter, const std::vector<const detail::TensorView*>& bases)
    : Recorder(submitter) {
  recording_->has_boundary_ = true;
  for (const detail::TensorView* view : bases) {
    add_slot(buffer_of(*view), view->region, /*is_base=*/true);
    bases_.push_back(buffer_of(*view).table);
  }
}

Recorder::~Recorder() {
  give_up();
}

void Recorder::give_up() {
  recording_.reset();
  if (submitter_.recorder == this) submitter_.recorder = nullptr;
}

std::unique_ptr<Recording> Recorder::finish() {
  if (live_scratch_ > 0) give_up();
  std::unique_ptr<Recording> recording = std::move(recording_);
  give_up();
  return recording;
}

uint32_t Recorder::add_slot(const Buffer& buffer, const Region& region, bool is_base) {
  const auto slot = static_cast<uint32_t>(recording_->slots_.size());
  const uint32_t first = is_base ? first_slot_of_table_.emplace(buffer.table, slot).first->second : slot;
  recording_->slots_.push_back(
      {region, buffer.table->frame(), static_cast<int32_t>(first), buffer.tracked, is_base});
  return slot;
}

void Recorder::on_argument() {
  if (recording_->has_boundary_) give_up();
}

void Recorder::on_buffer(const Buffer& buffer, bool has_values) {
  const bool is_scratch = buffer.kind == Buffer::Kind::Scratch;
  if (!is_scratch && recording_->has_boundary_) return give_up();
  const uint32_t slot = add_slot(buffer, buffer.whole, /*is_base=*/!is_scratch);
  slot_of_buffer_[&buffer] = slot;
  if (!is_scratch) return;
  Recording::Entry& entry = recording_->entries_.emplace_back();
  entry.kind = has_values ? Recording::Kind::AllocateZeroed : Recording::Kind::Allocate;
  entry.site = buffer.site;
  entry.first_use = slot;
  ++live_scratch_;
}

void Recorder::on_release(const Buffer& buffer) {
  const auto found = slot_of_buffer_.find(&buffer);
  if (found == slot_of_buffer_.end()) return give_up();
  Recording::Entry& entry = recording_->entries_.emplace_back();
  entry.kind = Recording::Kind::Release;
  entry.site = buffer.site;
  entry.first_use = found->second;
  slot_of_buffer_.erase(found);
  --live_scratch_;
}

// A view of one of a function's tensors lies within it. If it meets another too, the two overlap, and then
// they are the same distance apart whenever the recording is played: either will do.
uint32_t Recorder::find_slot(const detail::TensorView& view) const {
  const Buffer& buffer = buffer_of(view);
  if (const auto own = slot_of_buffer_.find(&buffer); own != slot_of_buffer_.end()) return own->second;

  uint32_t found = kNoSlot;
  for (uint32_t slot = 0; slot < bases_.size(); ++slot) {
    if (bases_[slot] != buffer.table) continue;
    const Recording::Slot& base = recording_->slots_[slot];
    stitch::Footprint footprint;
    const stitch::Fit fit = base.frame.place(view.region, footprint);
    if (fit == stitch::Fit::Empty) return slot;
    // A widened view seems to touch bytes that it does not, so it can be trusted neither to shield another
    // nor to tell two tensors apart.
    if (fit == stitch::Fit::Widened) {
      if (buffer.tracked || found != kNoSlot) return kNoSlot;
      found = slot;
    } else if (base.frame.overlap(view.region, base.region)) {
      return slot;
    }
  }
  return found;
}

void Recorder::on_submission(const detail::Submission& submission) {
  Recording& recording = *recording_;
  if (submission.after_count > 0 || submission.condition != nullptr ||
      recording.bytes() > kMaxRecordedBytes) {
    return give_up();
  }
  Recording::Entry entry;
  entry.kernel = submission.kernel;
  entry.site = submission.site;
  entry.first_use = static_cast<uint32_t>(recording.uses_.size());
  entry.use_count = submission.operand_count;
  entry.word_count = submission.word_count;
  entry.blocks = submission.blocks;
  entry.together = submission.together;
  for (uint32_t i = 0; i < submission.operand_count; ++i) {
    const detail::Operand& operand = submission.operands[i];
    const uint32_t slot = find_slot(*operand.view);
    if (slot == kNoSlot || !operand.ordered) return give_up();
    recording.uses_.push_back({operand.view->region, slot, operand.role});
    if (operand.word == detail::Operand::kNoWord) continue;
    recording.relocations_.push_back({static_cast<uint32_t>(operand.word), slot});
    ++entry.relocation_count;
  }
  recording.words_.insert(recording.words_.end(), submission.words, submission.words + submission.word_count);
  recording.entries_.push_back(entry);
  if (recording.views_.size() < entry.use_count) {
    recording.views_.resize(entry.use_count);
    recording.operands_.resize(entry.use_count);
  }
}

}  // namespace tilestitch::schedule
