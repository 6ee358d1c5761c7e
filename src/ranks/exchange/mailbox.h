// The way from one rank to another: a ring of frames in the receiver's window.
//
// Each counter has one writer and a cache line of its own, and only grows, also from run to run. So nothing
// is ever cleared, no atomic operation crosses chips, and a slow reader is never overtaken.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "ranks/exchange/call.h"
#include "ranks/exchange/tuning.h"
#include "schedule/cores.h"

namespace tilestitch::ranks {

// Only the peer writes it.
struct Mailbox {
  alignas(128) uint64_t written;  // Bytes of frames, ever.
  alignas(128) uint64_t freed;    // Of those that the peer has had from this rank.
  alignas(128) char frames[kMailboxBytes];
};

// The addresses of two mailboxes. For a peer on another host, the outgoing one is local, and a relay empties
// it.
struct Route {
  uint64_t incoming;
  uint64_t outgoing;
};

// Begins a frame. It describes the sender's call, so that the receiver can tell whether they agree.
struct Envelope {
  enum class Content : uint8_t { Piece, Report, Filler };
  static constexpr uint64_t kNoTask = UINT64_MAX;

  uint64_t run;
  uint64_t number;
  int64_t count;
  uint64_t task;
  uint32_t bytes;  // That follow.
  int32_t peer;
  int32_t line;
  Content content;
  Kind kind;
  Element element;
  char file[81];  // The end of its name.

  // "all_reduce of 8 float32 elements at program.cpp:7"
  std::string describe() const;
};
static_assert(sizeof(Envelope) == 128);

class Frame {
 public:
  Frame(const char* start, uint64_t position);

  const char* bytes() const { return bytes_; }

  Envelope envelope;

 private:
  friend class Inbox;

  const char* bytes_;  // In the mailbox, or in the copy.
  std::vector<char> copy_;
  uint64_t position_;
};

class Outbox {
 public:
  Outbox(const Route& route, schedule::Memory& memory);

  // Room for the bytes of a frame, or null while the peer has too little. post() sends them.
  char* reserve(size_t bytes);
  void post(const Envelope& envelope);

 private:
  char* frame_at(uint64_t position) const { return mailbox_->frames + position % kMailboxBytes; }

  Mailbox* mailbox_;
  const uint64_t* freed_;
  schedule::Memory* memory_;
  uint64_t written_ = 0;
  uint64_t known_freed_ = 0;
};

// A frame stays in the mailbox while someone holds it, so its bytes are used where they lie.
class Inbox {
 public:
  Inbox(const Route& route, schedule::Memory& memory);

  // Null if no other has come.
  std::shared_ptr<const Frame> next();
  // Gives the sender the room of the oldest frames, if nobody holds them.
  void free_room();
  bool is_crowded() const { return read_ - told_freed_ > kMailboxBytes / 2; }
  // Moves all that are held into this rank's own memory.
  void spill();

 private:
  const Mailbox* mailbox_;
  uint64_t* freed_;
  schedule::Memory* memory_;
  uint64_t read_ = 0;
  uint64_t known_written_ = 0;
  uint64_t told_freed_ = 0;
  std::deque<std::shared_ptr<Frame>> frames_;
};

}  // namespace tilestitch::ranks
