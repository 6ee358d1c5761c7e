#include "ranks/exchange/mailbox.h"

#include <algorithm>

namespace tilestitch::ranks {
namespace {

constexpr uint64_t kPrefetchedBytes = 2048;

uint64_t frame_bytes(size_t content_bytes) {
  return (2 * sizeof(Envelope) + content_bytes - 1) / sizeof(Envelope) * sizeof(Envelope);
}

uint64_t load_counter(const uint64_t* counter, schedule::Memory& memory) {
  memory.refresh(counter, sizeof *counter);
  return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

void store_counter(uint64_t& counter, uint64_t value, schedule::Memory& memory) {
  __atomic_store_n(&counter, value, __ATOMIC_RELEASE);
  memory.refresh(&counter, sizeof counter);
}

Mailbox* mailbox_at(uint64_t address) {
  return reinterpret_cast<Mailbox*>(address);
}

}  // namespace

std::string Envelope::describe() const {
  if (kind == Kind::End) return "the end of its run";
  std::string text = name_of(kind);
  text += " of " + std::to_string(count) + " " + detail::element_name(element);
  text += count == 1 ? " element" : " elements";
  if (kind == Kind::Send) text += " to " + rank_name(peer);
  if (kind == Kind::Receive || kind == Kind::Broadcast) text += " from " + rank_name(peer);
  return text + " at " + schedule::describe(schedule::Site{file, line});
}

Frame::Frame(const char* start, uint64_t position) : bytes_(start + sizeof envelope), position_(position) {
  std::memcpy(&envelope, start, sizeof envelope);
}

Outbox::Outbox(const Route& route, schedule::Memory& memory)
    : mailbox_(mailbox_at(route.outgoing)), freed_(&mailbox_at(route.incoming)->freed), memory_(&memory) {}

// A frame never wraps around, so a filler takes the room that is too small for it.
char* Outbox::reserve(size_t bytes) {
  const uint64_t size = frame_bytes(bytes);
  const uint64_t rest = kMailboxBytes - written_ % kMailboxBytes;
  const uint64_t end = written_ + size + (rest < size ? rest : 0);
  if (end - known_freed_ > kMailboxBytes) known_freed_ = load_counter(freed_, *memory_);
  if (end - known_freed_ > kMailboxBytes) return nullptr;
  if (rest < size) {
    Envelope filler{};
    filler.content = Envelope::Content::Filler;
    filler.bytes = static_cast<uint32_t>(rest - sizeof filler);
    post(filler);
  }
  return frame_at(written_) + sizeof(Envelope);
}

void Outbox::post(const Envelope& envelope) {
  char* const frame = frame_at(written_);
  std::memcpy(frame, &envelope, sizeof envelope);
  memory_->refresh(frame, sizeof envelope + envelope.bytes);
  written_ += frame_bytes(envelope.bytes);
  store_counter(mailbox_->written, written_, *memory_);
}

Inbox::Inbox(const Route& route, schedule::Memory& memory)
    : mailbox_(mailbox_at(route.incoming)), freed_(&mailbox_at(route.outgoing)->freed), memory_(&memory) {}

std::shared_ptr<const Frame> Inbox::next() {
  if (read_ == known_written_) known_written_ = load_counter(&mailbox_->written, *memory_);
  if (read_ == known_written_) return nullptr;
  const char* const start = mailbox_->frames + read_ % kMailboxBytes;
  memory_->refresh(start, sizeof(Envelope));
  // These lines come from the sender's cache, which takes as long as finding their transfer.
  const uint64_t known_bytes =
      std::min({known_written_ - read_, kMailboxBytes - read_ % kMailboxBytes, kPrefetchedBytes});
  for (uint64_t offset = 0; offset < known_bytes; offset += 64) __builtin_prefetch(start + offset);
  frames_.push_back(std::make_shared<Frame>(start, read_));
  const Frame& frame = *frames_.back();
  memory_->refresh(frame.bytes(), frame.envelope.bytes);
  read_ += frame_bytes(frame.envelope.bytes);
  return frames_.back();
}

// Telling the sender takes a cache line from it, so small frames are freed many at a time.
void Inbox::free_room() {
  while (!frames_.empty() && frames_.front().use_count() == 1) frames_.pop_front();
  const uint64_t freed = frames_.empty() ? read_ : frames_.front()->position_;
  if (freed - told_freed_ < kMailboxBytes / 8) return;
  told_freed_ = freed;
  store_counter(*freed_, freed, *memory_);
}

void Inbox::spill() {
  for (; !frames_.empty(); frames_.pop_front()) {
    if (frames_.front().use_count() == 1) continue;
    Frame& frame = *frames_.front();
    frame.copy_.assign(frame.bytes_, frame.bytes_ + frame.envelope.bytes);
    frame.bytes_ = frame.copy_.data();
  }
  free_room();
}

}  // namespace tilestitch::ranks
