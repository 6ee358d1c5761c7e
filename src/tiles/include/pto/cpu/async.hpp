// Copies that a copy engine makes while the core goes on, and their sessions and events.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace pto::comm {

enum class DmaEngine : uint8_t { SDMA, URMA, RDMA };

namespace sdma {

inline constexpr uint32_t kUbAlignSize = 256, UB_ALIGN_SIZE = kUbAlignSize;
inline constexpr uint32_t kSdmaMaxChannel = 48;
inline constexpr uint32_t kSdmaWorkspaceBytes = 40 << 10;
inline constexpr uint32_t kAutoChannelGroupIdx = ~uint32_t{0};
inline constexpr uint64_t kDefaultSdmaBlockBytes = 1 << 20;

struct SdmaBaseConfig {
  uint64_t block_bytes;
  uint64_t comm_block_offset;  // Bytes that the engine adds to both addresses.
  uint32_t queue_num;
};

}  // namespace sdma

struct AsyncSession {
  DmaEngine engine = DmaEngine::SDMA;
  bool valid = false;
  uint64_t commBlockOffset = 0;
  uint32_t destRankId = 0;

  // For the instructions only.

  // The handle of a new event: its queue, and below that a number that grows.
  uint64_t post_(uint32_t queue = 0) const {
    if (identity_ == nullptr) identity_ = this;
    return uint64_t{queue} << 32 | ++posts_;
  }

  uint8_t* scratch_ = nullptr;
  int32_t scratch_bytes_ = sdma::kUbAlignSize;
  mutable const void* identity_ = nullptr;  // A copy of the session keeps it.
  mutable uint32_t posts_ = 0;
};

}  // namespace pto::comm

namespace tilestitch::tiles {

#pragma GCC visibility push(default)

// Gives the handle of its event, or 0 if there is nothing to wait for.
uint64_t start_copy(const Instruction& instruction, const GlobalView& to, const GlobalView& from,
                    const pto::comm::AsyncSession& session, pto::comm::DmaEngine engine, uint32_t peer);
void await_copies(const pto::comm::AsyncSession& session, uint64_t handle);

#pragma GCC visibility pop

// Whether a chip has URMA, and copies that name their peer.
constexpr PerChip<bool> kHasUrma = {false, true};

template <pto::comm::DmaEngine kEngine>
constexpr void check_engine() {
  using pto::comm::DmaEngine;
  static_assert(kEngine != DmaEngine::RDMA, "tilestitch lacks DmaEngine::RDMA: use SDMA, or on a5 URMA");
  static_assert(kEngine != DmaEngine::URMA || kHasUrma[kKernelChip],
                "this chip lacks DmaEngine::URMA: use SDMA, or compile for a5");
}

}  // namespace tilestitch::tiles

namespace pto::comm {

struct AsyncEvent {
  constexpr AsyncEvent() = default;
  constexpr AsyncEvent(uint64_t number, DmaEngine made_by = DmaEngine::SDMA)
      : handle(number), engine(made_by) {}

  constexpr bool valid() const { return handle != 0; }

  bool Wait(const AsyncSession& session) const {
    if (valid()) ts::tiles::await_copies(session, handle);
    return true;
  }

  // Here a copy has always ended.
  bool Test(const AsyncSession& session) const { return Wait(session); }

  uint64_t handle = 0;
  DmaEngine engine = DmaEngine::SDMA;
};

template <DmaEngine kEngine = DmaEngine::SDMA, class Scratch, TileType = Scratch::Loc>
bool BuildAsyncSession(Scratch& scratch, __gm__ uint8_t* workspace, AsyncSession& session,
                       uint32_t flag_id = 0,
                       const sdma::SdmaBaseConfig& config = {sdma::kDefaultSdmaBlockBytes, 0, 1},
                       uint32_t channel_group = sdma::kAutoChannelGroupIdx, TILESTITCH_HERE) {
  ts::tiles::check_engine<kEngine>();
  static_assert(kEngine != DmaEngine::URMA, "a URMA session takes no tile: give only its workspace");
  if constexpr (Scratch::Loc != TileType::Vec)
    ts::tiles::refused_by_chip({"BuildAsyncSession", site}, "is given a tile that is no Vec tile");
  const uint32_t groups = config.queue_num == 0 ? 0 : sdma::kSdmaMaxChannel / config.queue_num;
  const uint32_t group = channel_group == sdma::kAutoChannelGroupIdx ? 0 : channel_group;
  session = {kEngine, workspace != nullptr && flag_id <= EVENT_ID7 && group < groups,
             config.comm_block_offset};
  if constexpr (Scratch::Loc == TileType::Vec) session.scratch_ = scratch.view_.data;
  session.scratch_bytes_ = Scratch::Numel * sizeof(typename Scratch::DType);
  return session.valid;
}

template <DmaEngine kEngine>
bool BuildAsyncSession(__gm__ uint8_t* workspace, uint32_t peer, AsyncSession& session) {
  ts::tiles::check_engine<kEngine>();
  static_assert(kEngine != DmaEngine::SDMA, "an SDMA session needs a tile: give one before the workspace");
  session = {kEngine, workspace != nullptr, 0, peer};
  return session.valid;
}

template <DmaEngine kEngine>
bool BuildAsyncSession(__gm__ uint8_t* workspace, AsyncSession& session) {
  return BuildAsyncSession<kEngine>(workspace, 0, session);
}

}  // namespace pto::comm

namespace tilestitch::tiles {

template <pto::comm::DmaEngine kEngine, bool kNamesPeer, class To, class From>
pto::comm::AsyncEvent copy_by_engine(const Instruction& instruction, const To& to, const From& from,
                                     const pto::comm::AsyncSession& session, uint32_t peer) {
  check_engine<kEngine>();
  static_assert(!kNamesPeer || kHasUrma[kKernelChip], "this chip's copies name no peer: leave it out");
  static_assert(To::kType == From::kType && To::layout == From::layout,
                "a copy between ranks takes tensors of one element type and layout");
  return {start_copy(instruction, to.view_, from.view_, session, kEngine, peer), kEngine};
}

}  // namespace tilestitch::tiles

namespace pto::comm {

#define TILESTITCH_ASYNC_COPY(name)                                                                    \
  template <DmaEngine kEngine = DmaEngine::SDMA, class To, class From>                                 \
  AsyncEvent name(To& to, From& from, const AsyncSession& session, TILESTITCH_EVENTS) {                \
    return ts::tiles::copy_by_engine<kEngine, false>(TILESTITCH_CALL(name), to, from, session,         \
                                                     session.destRankId);                              \
  }                                                                                                    \
  template <DmaEngine kEngine = DmaEngine::SDMA, class To, class From>                                 \
  AsyncEvent name(To& to, From& from, const AsyncSession& session, uint32_t peer, TILESTITCH_EVENTS) { \
    return ts::tiles::copy_by_engine<kEngine, true>(TILESTITCH_CALL(name), to, from, session, peer);   \
  }

TILESTITCH_ASYNC_COPY(TPUT_ASYNC)
TILESTITCH_ASYNC_COPY(TGET_ASYNC)

#undef TILESTITCH_ASYNC_COPY

}  // namespace pto::comm
