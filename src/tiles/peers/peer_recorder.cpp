#include "tiles/peers/peer_recorder.h"

namespace tilestitch::tiles {
namespace {

uint32_t lane_of(int32_t block, int subcore) {
  return static_cast<uint32_t>(block) * kSubcores + subcore;
}

PeerEvent::Kind kind_of(GlobalUse use) {
  if (use == GlobalUse::Load) return PeerEvent::Kind::Load;
  return use == GlobalUse::Add || use == GlobalUse::Extreme ? PeerEvent::Kind::Add : PeerEvent::Kind::Store;
}

}  // namespace

void PeerRecorder::reset(PeerStrand strand, int32_t block, int subcore) {
  strand_ = strand;
  if (!is_on()) return;
  lane_ = lane_of(block, subcore);
  tick_ = 0;
  heard_.clear();
  pending_poll_.reset();
  repeated_.clear();
}

void PeerRecorder::add(const Instruction& instruction, const CheckedView& view, PeerEvent event) {
  if (event.kind == PeerEvent::Kind::Poll || event.kind == PeerEvent::Kind::Wait) {
    event.number = strand_.log->next_ticket();
    if (std::exchange(quiet_ticket_, event.number) != event.number) repeated_.clear();
    if (!repeated_.emplace(event.span, event.kind, event.test, event.value).second) return;
  }
  event.lane = lane_;
  event.tick = ++tick_;
  event.span.begin += view.place - address_of(view.origin);
  clocks_.set_peer_tick(tick_);
  strand_.log->add(strand_.number, event, instruction);
}

void PeerRecorder::move(const Instruction& instruction, const CheckedView& view, const Span& span,
                        GlobalUse use, bool may_poll) {
  if (may_poll) {
    end_instruction();
    pending_poll_ = {instruction, &view, span};
    return;
  }
  const uint64_t ticket = use == GlobalUse::Load ? 0 : draw_ticket();
  add(instruction, view, {.kind = kind_of(use), .number = ticket, .span = span});
}

void PeerRecorder::end_instruction() {
  if (const std::optional<Poll> made = std::exchange(pending_poll_, std::nullopt))
    poll(made->instruction, *made->view, made->span);
}

void PeerRecorder::access_plainly(const Instruction& instruction, const CheckedView& view, const Span& span,
                                  GlobalUse use, uint64_t ticket) {
  add(instruction, view,
      {.kind = kind_of(use), .way = PeerEvent::Way::Cache, .number = ticket, .span = span});
}

void PeerRecorder::poll(const Instruction& instruction, const CheckedView& view, const Span& span) {
  add(instruction, view, {.kind = PeerEvent::Kind::Poll, .span = span});
}

void PeerRecorder::write_back_late(const Instruction& store, const CheckedView& view, const Span& span) {
  add(store, view, {.kind = PeerEvent::Kind::Store, .way = PeerEvent::Way::Late, .span = span});
}

void PeerRecorder::notify(const Instruction& instruction, const CheckedView& view, const Span& word,
                          SignalUse use, std::optional<Change> change) {
  const bool adds = use == SignalUse::Add;
  PeerEvent event = {.kind = adds ? PeerEvent::Kind::Add : PeerEvent::Kind::Store, .span = word};
  event.number = draw_ticket();
  if (change) {
    event.way = PeerEvent::Way::Notify;
    event.value = static_cast<int32_t>(int64_t{change->after} - (adds ? change->before : 0));
  }
  add(instruction, view, event);
}

void PeerRecorder::wait(const Instruction& instruction, const CheckedView& view, const Span& word,
                        Condition awaited) {
  add(instruction, view,
      {.kind = PeerEvent::Kind::Wait, .test = awaited.test, .value = awaited.value, .span = word});
}

void PeerRecorder::learn(const BlockClocks& clocks) {
  for (const auto& [block, clock] : clocks) {
    for (int subcore = 0; subcore < kSubcores; ++subcore) {
      const uint32_t source = lane_of(block, subcore);
      const uint32_t tick = clock.ended[VectorClock::index(subcore, VectorClock::kPeerTick)];
      if (tick == 0 || source == lane_ || tick <= heard_[source]) continue;
      heard_[source] = tick;
      repeated_.clear();  // The same wait may now need more.
      strand_.log->add(strand_.number,
                       {.kind = PeerEvent::Kind::Learn, .lane = lane_, .source = source, .number = tick}, {});
    }
  }
}

}  // namespace tilestitch::tiles
