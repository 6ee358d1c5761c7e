// Events: a set_flag and a wait_flag between two pipes, which are named by instructions that run on them.
#pragma once

#include <pto/cpu/rules.hpp>

// The ways of the instructions whose pipe depends on their buffers, and the pipes that have no instruction.
// clang-format off
#define TILESTITCH_WAYS(WAY) \
  WAY(SCALAR, PIPE_S) WAY(VECTOR, PIPE_V) \
  WAY(TMOV_V2V, PIPE_V) WAY(TFILLPAD_VEC, PIPE_V) WAY(MGATHER_VEC, PIPE_V) \
  WAY(TMOV_M2L, PIPE_MTE1) WAY(TMOV_M2R, PIPE_MTE1) WAY(TMOV_M2B, PIPE_MTE1) WAY(TEXTRACT_M2LR, PIPE_MTE1) \
  WAY(TEXPANDS_MAT, PIPE_MTE2) WAY(TFILLPAD_MAT, PIPE_MTE2) WAY(MGATHER_MAT, PIPE_MTE2) \
  WAY(TSTORE_VEC, PIPE_MTE3) WAY(TSTORE_MAT, PIPE_MTE3) \
  WAY(TSTORE_ACC, PIPE_FIX) WAY(TMOV_A2M, PIPE_FIX) WAY(TMOV_A2V, PIPE_FIX) WAY(TMOV_M2S, PIPE_FIX) \
  WAY(TMOV_V2M, PIPE_FIX) WAY(TEXTRACT_A2M, PIPE_FIX) WAY(TEXTRACT_V2M, PIPE_FIX) WAY(TINSERT_A2M, PIPE_FIX)
// clang-format on

namespace pto {

// Those of Opcode, and then the ways.
enum class Op : uint8_t {
  None,
#define TILESTITCH_FAMILY(title)
#define TILESTITCH_ROW(name, ...) name,
#include <pto/cpu/table/all.inc>
  TILESTITCH_WAYS(TILESTITCH_ROW)
#undef TILESTITCH_ROW
#undef TILESTITCH_FAMILY
};

}  // namespace pto

namespace tilestitch::tiles {

constexpr pipe_t pipe_of(pto::Op op) {
#define TILESTITCH_WAY(name, pipe) \
  if (op == pto::Op::name) return pipe;
  TILESTITCH_WAYS(TILESTITCH_WAY)
#undef TILESTITCH_WAY
#undef TILESTITCH_WAYS
  return row_of(static_cast<Opcode>(op)).pipe;
}

// An Event that chooses its own id takes one below this, from its address, so that no other flag has it.
constexpr int kAutomaticIds = -(1 << 30);

// The parameter after an instruction's operands: the position of the call. An Event in its place is waited
// for.
struct SiteOrEvent : CallSite {
  SiteOrEvent() = default;
  SiteOrEvent(const CallSite& site) : CallSite(site) {}
  SiteOrEvent(const char* file, int32_t line, ChipId chip) : CallSite{file, line, chip} {}

  template <class Event, pipe_t = Event::dstPipe>
  SiteOrEvent(Event& event, TILESTITCH_HERE) : CallSite(site) {
    event.Wait(site);
  }
};

}  // namespace tilestitch::tiles

// Ends the parameters of an instruction, which may be given up to three events.
#define TILESTITCH_EVENTS                                                              \
  ts::tiles::SiteOrEvent site = {__builtin_FILE(), __builtin_LINE(), ts::kKernelChip}, \
                         ts::tiles::SiteOrEvent = {}, ts::tiles::SiteOrEvent = {}

namespace pto {

template <Op kSource, Op kDestination, bool kChoosesId = true, event_t kId = EVENT_ID0>
class Event {
 public:
  static constexpr pipe_t srcPipe = ts::tiles::pipe_of(kSource);
  static constexpr pipe_t dstPipe = ts::tiles::pipe_of(kDestination);

  Event(TILESTITCH_HERE) : declared_(site) {}
  Event(RecordEvent /*done*/, TILESTITCH_HERE) : declared_(site) { Record(site); }

  Event& operator=(RecordEvent /*done*/) { return Record(declared_); }

  Event& Record(TILESTITCH_HERE) {
    if (srcPipe != dstPipe) ts::tiles::raise_flag(site, srcPipe, dstPipe, id_);
    return *this;
  }

  Event& Wait(TILESTITCH_HERE) {
    if (srcPipe != dstPipe) ts::tiles::await_flag(site, srcPipe, dstPipe, id_);
    return *this;
  }

 private:
  ts::tiles::CallSite declared_;
  int id_ = kChoosesId ? ts::tiles::kAutomaticIds - 1 -
                             static_cast<int>(reinterpret_cast<uintptr_t>(this) % (1 << 30))
                       : kId;
};

template <Op kOp>
void TSYNC() {
  ts::tiles::drain_pipe(ts::tiles::pipe_of(kOp));
}

// Passing the events is what waits for them.
inline void TSYNC(ts::tiles::SiteOrEvent /*event*/, ts::tiles::SiteOrEvent = {},
                  ts::tiles::SiteOrEvent = {}) {}

}  // namespace pto
