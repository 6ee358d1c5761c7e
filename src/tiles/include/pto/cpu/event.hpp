// Events: a set_flag and a wait_flag between two pipes, which are named by instructions that run on them.
#pragma once

#include <pto/cpu/rules.hpp>

namespace pto {

// Grouped by pipe, in the order of pipe_t.
// clang-format off
enum class Op : uint8_t {
  SCALAR, TRESHAPE, TCI,
  VECTOR, MSCATTER, TABS, TADD, TADDS, TAND, TANDS, TAXPY, TCMP, TCMPS, TCOLARGMAX, TCOLARGMIN, TCOLEXPAND,
  TCOLEXPANDADD, TCOLEXPANDDIV, TCOLEXPANDEXPDIF, TCOLEXPANDMAX, TCOLEXPANDMIN, TCOLEXPANDMUL, TCOLEXPANDSUB,
  TCOLMAX, TCOLMIN, TCOLPROD, TCOLSUM, TCONCAT, TCVT, TDIV, TDIVS, TEXP, TEXPANDS, TFILLPAD_VEC, TFMOD,
  TFMODS, TFUSEDMULADD, TGATHER, TLOG, TLRELU, TMAX, TMAXS, TMIN, TMINS, TMOV_V2V, TMRGSORT, TMUL, TMULADDDST,
  TMULS, TNEG, TNOT, TOR, TORS, TPARTADD, TPARTMAX, TPARTMIN, TPARTMUL, TPRELU, TRECIP, TRELU, TROWARGMAX,
  TROWARGMIN, TROWEXPAND, TROWEXPANDADD, TROWEXPANDDIV, TROWEXPANDEXPDIF, TROWEXPANDMAX, TROWEXPANDMIN,
  TROWEXPANDMUL, TROWEXPANDSUB, TROWMAX, TROWMIN, TROWPROD, TROWSUM, TRSQRT, TSEL, TSELS, TSHL, TSHLS, TSHR,
  TSHRS, TSORT32, TSQRT, TSUB, TSUBRELU, TSUBS, TTRANS, TTRI, TXOR, TXORS,
  TMATMUL, TGEMV,
  TMOV_M2L, TMOV_M2R, TMOV_M2B, TEXTRACT_M2LR,
  TLOAD, TEXPANDS_MAT, TFILLPAD_MAT,
  TSTORE_VEC, TSTORE_MAT,
  TSTORE_ACC, TMOV_A2M, TMOV_M2S, TEXTRACT_A2M, TINSERT_A2M,
};
// clang-format on

}  // namespace pto

namespace tilestitch::tiles {

constexpr pipe_t pipe_of(pto::Op op) {
  if (op < pto::Op::VECTOR) return PIPE_S;
  if (op < pto::Op::TMATMUL) return PIPE_V;
  if (op < pto::Op::TMOV_M2L) return PIPE_M;
  if (op < pto::Op::TLOAD) return PIPE_MTE1;
  if (op < pto::Op::TSTORE_VEC) return PIPE_MTE2;
  return op < pto::Op::TSTORE_ACC ? PIPE_MTE3 : PIPE_FIX;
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
