// TPREFETCH_ASYNC, a hint to a cache that a CPU core lacks. Only whether the chip would take it is kept.
#pragma once

#include <pto/cpu/async.hpp>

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
  return {session.post_()};
}

}  // namespace pto
