// Copies between ranks. The chip loads each piece into a staging tile and stores it from there. Here the
// bytes go straight across, and only the monitors hear of the tiles.
#include <algorithm>

#include "tiles/estimate/core_timer.h"
#include "tiles/instructions/monitor.h"
#include "tiles/instructions/moves/atomic.h"

namespace tilestitch::tiles {
namespace {

// Cuts `shape` into pieces no larger than a tile. visit gets a function that finds the piece in a tensor.
template <class Visit>
void for_each_piece(const int64_t* shape, const Visit& visit) {
  constexpr int64_t kPiece = 1 << 15;
  for (int64_t slab = 0; slab < shape[0] * shape[1] * shape[2]; ++slab) {
    const int64_t index[] = {slab / shape[2] / shape[1], slab / shape[2] % shape[1], slab % shape[2]};
    for (int64_t row = 0; row < shape[3]; row += kPiece) {
      for (int64_t col = 0; col < shape[4]; col += kPiece) {
        const auto piece_of = [&](const GlobalView& view) {
          const int size = bytes_of(view.type);
          const int64_t* const stride = view.stride;
          const int64_t offset = index[0] * stride[0] + index[1] * stride[1] + index[2] * stride[2];
          uint8_t* const first = static_cast<uint8_t*>(view.data) + offset * size;
          return Matrix{first, size, {stride[3] * size}, {stride[4] * size}}.from(row, col);
        };
        visit(piece_of, static_cast<int>(std::min(kPiece, shape[3] - row)),
              static_cast<int>(std::min(kPiece, shape[4] - col)));
      }
    }
  }
}

// One half of the copy: the loads or the stores.
void describe_moves(CoreMonitor& monitor, const GlobalView& tensor, const int64_t* shape,
                    std::initializer_list<const TileView*> stages, GlobalUse use) {
  for (const TileView* const stage : stages) {
    if (stage == nullptr || stage->data == nullptr) continue;
    monitor.access_tile({stage, TileAccess::Destroy,
                         static_cast<int>(std::min<int64_t>({stage->valid_rows, stage->rows, shape[3]})),
                         static_cast<int>(std::min<int64_t>({stage->valid_cols, stage->cols, shape[4]}))});
  }
  // Another rank's memory takes time too, but is not the checker's.
  const Core& core = this_core();
  CoreMonitor* const told =
      core.check == nullptr || core.check->is_local(tensor.data) ? &monitor : core.timer;
  if (told == nullptr) return;
  for_each_piece(shape, [&](const auto& piece_of, int rows, int cols) {
    told->access_global(piece_of(tensor), rows, cols, use);
  });
}

}  // namespace

void copy_global(const Instruction& instruction, const GlobalView& to, const GlobalView& from,
                 const TileView& stage, const TileView* pong, bool atomic) {
  for (int axis = 0; axis < 5; ++axis) {
    if (from.shape[axis] > to.shape[axis])
      fail(instruction, "is given a destination that is smaller than the source");
  }
  if (CoreMonitor* monitor = this_core().monitor) {
    monitor->begin(instruction, PIPE_MTE2, {}, {});
    describe_moves(*monitor, from, from.shape, {&stage, pong}, GlobalUse::Load);
    Checker* const check = this_core().check;
    if (check != nullptr) check->sync_within(PIPE_MTE2, PIPE_MTE3, SyncPlace::Last);
    if (check != nullptr && pong == nullptr) check->sync_within(PIPE_ALL, PIPE_ALL, SyncPlace::Last);

    // The scalar unit does not wait for the last store.
    monitor->begin(instruction, PIPE_MTE3, {}, {});
    describe_moves(*monitor, to, from.shape, {&stage, pong}, atomic ? GlobalUse::Add : GlobalUse::Store);
    if (check != nullptr) check->sync_within(PIPE_MTE3, PIPE_MTE2, SyncPlace::Last);
  }
  for_each_piece(from.shape, [&](const auto& piece_of, int rows, int cols) {
    if (atomic) return add_atomically(piece_of(to), piece_of(from), to.type, rows, cols);
    copy(piece_of(to), piece_of(from), rows, cols);
  });
}

}  // namespace tilestitch::tiles
