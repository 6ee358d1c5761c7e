// Notes what one core does to symmetric memory in its rank's log. Without a log, it does nothing.
#pragma once

#include <set>

#include "tiles/check/pipe_clocks.h"
#include "tiles/peers/peer_log.h"

namespace tilestitch::tiles {

class PeerRecorder {
 public:
  // The clocks carry the core's ticks to the task's other cores.
  explicit PeerRecorder(PipeClocks& clocks) : clocks_(clocks) {}

  void reset(PeerStrand strand, int32_t block, int subcore);

  bool is_on() const { return strand_.log != nullptr; }
  bool follows(const CheckedView& view) const { return is_on() && view.is_symmetric; }
  bool is_peers_copy(const CheckedView& view) const { return follows(view) && !view.is_own; }

  // Before an instruction's access.
  void move(const Instruction& instruction, const CheckedView& view, const Span& span, GlobalUse use,
            bool may_poll);
  void end_instruction();

  // Plain C++ is noted afterwards, but a write draws its ticket first.
  uint64_t draw_ticket() const { return strand_.log->draw_ticket(); }
  void access_plainly(const Instruction& instruction, const CheckedView& view, const Span& span,
                      GlobalUse use, uint64_t ticket);
  void poll(const Instruction& instruction, const CheckedView& view, const Span& span);
  void write_back_late(const Instruction& store, const CheckedView& view, const Span& span);

  // Before a signal changes, and after a wait has passed.
  void notify(const Instruction& instruction, const CheckedView& view, const Span& word, SignalUse use,
              std::optional<Change> change);
  void wait(const Instruction& instruction, const CheckedView& view, const Span& word, Condition awaited);

  // From the task's other cores.
  void learn(const BlockClocks& clocks);

 private:
  struct Poll {
    Instruction instruction;
    const CheckedView* view;
    Span span;
  };

  void add(const Instruction& instruction, const CheckedView& view, PeerEvent event);

  PipeClocks& clocks_;
  PeerStrand strand_;
  uint32_t lane_ = 0, tick_ = 0;
  std::map<uint32_t, uint32_t> heard_;  // The last tick of each other lane.
  std::optional<Poll> pending_poll_;    // It counts once it has been made.

  // A core may spin for long. These are the polls and waits since anything was last written.
  uint64_t quiet_ticket_ = 0;
  std::set<std::tuple<Span, PeerEvent::Kind, pto::comm::WaitCmp, int32_t>> repeated_;
};

}  // namespace tilestitch::tiles
