// TPREFETCH_ASYNC, a hint to a cache that a CPU core lacks. Only whether the chip would take it is kept.
#pragma once

#include <pto/cpu/event.hpp>
#include <pto/cpu/tile.hpp>

namespace pto::comm {

struct AsyncSession {
  bool valid = false;
};

struct AsyncEvent {
  constexpr bool valid() const { return handle != 0; }
  bool Wait(const AsyncSession& /*session*/) const { return true; }
  bool Test(const AsyncSession& /*session*/) const { return true; }

  uint64_t handle = 0;
};

template <class Scratch>
bool BuildAsyncSession(Scratch& /*scratch*/, __gm__ uint8_t* workspace, AsyncSession& session) {
  session.valid = workspace != nullptr;
  return session.valid;
}

}  // namespace pto::comm

namespace tilestitch::tiles {

// A template, so that only the kernels that use it pay for its tile.
template <int kScratchBytes>
struct PrefetchContext {
  using ScratchTile = pto::Tile<pto::TileType::Vec, uint8_t, 1, kScratchBytes>;

  explicit PrefetchContext(__gm__ uint8_t* memory = nullptr, pto::comm::AsyncSession* shared = nullptr)
      : workspace(memory), externalSession(shared) {}

  pto::comm::AsyncSession& GetSession() { return externalSession != nullptr ? *externalSession : session; }

  __gm__ uint8_t* workspace;
  pto::comm::AsyncSession session;
  pto::comm::AsyncSession* externalSession;
  ScratchTile scratchTile;
};

}  // namespace tilestitch::tiles

namespace pto {

using PrefetchAsyncContext = ts::tiles::PrefetchContext<256>;

template <class Global, int kScratchBytes>
comm::AsyncEvent TPREFETCH_ASYNC(Global& src, ts::tiles::PrefetchContext<kScratchBytes>& context,
                                 [[maybe_unused]] TILESTITCH_EVENTS) {
  static_assert(is_global_data_v<Global>, "TPREFETCH_ASYNC takes a GlobalTensor");
  int64_t count = 1;
  for (int axis = 4; axis >= 0; --axis) {
    if (src.GetShape(axis) != 1 && src.GetStride(axis) != count) return {};
    count *= src.GetShape(axis);
  }
  if (ts::tiles::kAutoMode || src.data() == nullptr || count == 0) return {};
  comm::AsyncSession& session = context.GetSession();
  if (!session.valid && !comm::BuildAsyncSession(context.scratchTile, context.workspace, session)) return {};
  return {1};
}

}  // namespace pto
