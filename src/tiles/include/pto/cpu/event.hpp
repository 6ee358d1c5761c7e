// Events, which are flags between two pipes that are named by instructions that run on them, and barriers.
#pragma once

#include <pto/cpu/rules.hpp>
#include <pto/cpu/storage.hpp>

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

constexpr PerChip<bool> kSyncsEveryPipe = {true, false};

// What the cube adds to the id of a flag to name lane 1.
constexpr int kSecondLane = 16;

// The operand of ffts_cross_core_sync.
constexpr uint16_t flag_message(int mode, int id, int count = 1) {
  return static_cast<uint16_t>((count & 15) | (mode & 3) << 4 | (id & 15) << 8);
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

#ifdef TILESTITCH_DEBUG
  // After each instruction, since a debugger reads the buffers themselves.
  ~SiteOrEvent() {
    if (file != nullptr) show_noted_moves();
  }
#endif
};

}  // namespace tilestitch::tiles

// Ends the parameters of an instruction, which may be given up to three events.
#define TILESTITCH_EVENTS                                                              \
  ts::tiles::SiteOrEvent site = {__builtin_FILE(), __builtin_LINE(), ts::kKernelChip}, \
                         ts::tiles::SiteOrEvent = {}, ts::tiles::SiteOrEvent = {}

namespace pto {

template <Op kSource, Op kDestination, bool kChoosesId = true, event_t kId = EVENT_ID0>
class Event {
  static constexpr uint8_t kNoFlag = 0xff;
  static constexpr bool kFromCube = kSource == Op::TMOV_A2V;
  static constexpr bool kFromVector = kSource == Op::TMOV_V2M || kSource == Op::TEXTRACT_V2M;
  static constexpr bool kFlagsPerLane = ts::tiles::kKernelIsa.flags_per_lane;

 public:
  static constexpr Op srcOp = kSource, dstOp = kDestination;
  static constexpr pipe_t srcPipe = ts::tiles::pipe_of(kSource);
  static constexpr pipe_t dstPipe = ts::tiles::pipe_of(kDestination);
  static constexpr bool isSamePipe = srcPipe == dstPipe;
  static constexpr bool IsCrossCore = (kFromCube && (kFlagsPerLane || dstPipe == PIPE_V)) ||
                                      (kFromVector && (kFlagsPerLane || dstPipe == PIPE_MTE1));

  Event(TILESTITCH_HERE) : declared_(site) {}
  Event(RecordEvent /*done*/, TILESTITCH_HERE) : declared_(site) { Record(site); }

  Event& operator=(RecordEvent /*done*/) { return Record(declared_); }

  Event& InitAddr(uint64_t /*ffts_address*/) { return *this; }

  // An event between cores uses the flag `kFlag`.
  template <uint8_t kFlag = kNoFlag>
  Event& Record(TILESTITCH_HERE) {
    if constexpr (ts::tiles::kAutoMode) return *this;
    if constexpr (!IsCrossCore || kFlag == kNoFlag) {
      if constexpr (IsCrossCore) {
        ts::tiles::refused_by_chip({"Event", site}, "passes between cores without the id of a flag");
      }
      if (!isSamePipe) ts::tiles::raise_flag(site, srcPipe, dstPipe, id_);
    } else if constexpr (kFlagsPerLane) {
      ts::tiles::signal_in_cluster({"Event", site}, srcPipe, kFlag);
      if (kFromCube) ts::tiles::signal_in_cluster({"Event", site}, srcPipe, kFlag + ts::tiles::kSecondLane);
    } else {
      ts::tiles::signal_cores({"Event", site}, srcPipe, ts::tiles::flag_message(2, kFlag));
    }
    return *this;
  }

  template <uint8_t kFlag = kNoFlag>
  Event& Init(TILESTITCH_HERE) {
    return Record<kFlag>(site);
  }

  template <uint8_t kFlag = kNoFlag>
  Event& Wait(TILESTITCH_HERE) {
    if constexpr (ts::tiles::kAutoMode) return *this;
    if constexpr (isSamePipe && (!IsCrossCore || kFlag == kNoFlag)) {
      // A chip that keeps its vector instructions in order has no barrier for them.
      if (srcPipe != PIPE_V || ts::tiles::kKernelIsa.has_vector_barrier) ts::tiles::barrier(site, srcPipe);
    } else if constexpr (!IsCrossCore || kFlag == kNoFlag) {
      ts::tiles::await_flag(site, srcPipe, dstPipe, id_);
    } else if constexpr (kFlagsPerLane) {
      // As on the chip, it is the source's pipe that waits.
      ts::tiles::blocking::await_in_cluster({"Event", site}, srcPipe, kFlag);
    } else {
      ts::tiles::blocking::await_cores({"Event", site}, kFlag);
    }
    return *this;
  }

 private:
  ts::tiles::CallSite declared_;
  int id_ = kChoosesId ? ts::tiles::kAutomaticIds - 1 -
                             static_cast<int>(reinterpret_cast<uintptr_t>(this) % (1 << 30))
                       : kId;
};

template <Op kOp>
void TSYNC(TILESTITCH_HERE) {
  constexpr pipe_t kPipe = ts::tiles::pipe_of(kOp);
  TILESTITCH_CHIP_NEEDS(TSYNC, "names an instruction of another pipe than MTE2 or MTE3",
                        ts::tiles::kAutoMode || ts::tiles::kSyncsEveryPipe[ts::kKernelChip] ||
                            kPipe == PIPE_MTE2 || kPipe == PIPE_MTE3 || kPipe == PIPE_ALL);
  ts::tiles::barrier(site, kPipe);
}

// Passing the events is what waits for them.
inline void TSYNC(ts::tiles::SiteOrEvent /*event*/ = {}, ts::tiles::SiteOrEvent = {},
                  ts::tiles::SiteOrEvent = {}) {}

template <class... More>
void TSYNC(ts::tiles::SiteOrEvent /*event*/, ts::tiles::SiteOrEvent /*event*/,
           ts::tiles::SiteOrEvent /*event*/, More&... more) {
  (more.Wait(), ...);
}

template <SyncCoreType kCores = SyncCoreType::AIVOnly>
void SYNCALL(TILESTITCH_HERE) {
  if constexpr (ts::tiles::kAutoMode) {
    ts::tiles::stop(TILESTITCH_CALL(SYNCALL),
                    "does nothing in auto mode on the chip. Compile without __PTO_AUTO__");
  }
  ts::tiles::blocking::synchronize_all(TILESTITCH_CALL(SYNCALL), kCores);
}

template <SyncAllMode kMode, SyncCoreType kCores = SyncCoreType::AIVOnly, class Global>
void SYNCALL(Global& workspace, int32_t cores = 0, TILESTITCH_HERE) {
  if constexpr (kMode == SyncAllMode::Hard || ts::tiles::kAutoMode) {
    SYNCALL<kCores>(site);
  } else {
    TILESTITCH_TAKES(SYNCALL, Global);
#if defined(__MIX_CORE_AIV_RATIO__)
    if (kCores == SyncCoreType::Mix && cores == 0)
      cores = ts::tiles::block_count() * (1 + __MIX_CORE_AIV_RATIO__);
#endif
    ts::tiles::blocking::meet_at_counter(TILESTITCH_CALL(SYNCALL), kCores, workspace.view_, cores);
  }
}

}  // namespace pto
