// Copies between ranks. The chip loads each piece into a staging tile and stores it from there. Here the
// bytes go straight across, and only the monitors hear of the tiles.
#include <algorithm>

#include "tiles/estimate/core_timer.h"
#include "tiles/instructions/monitor.h"
#include "tiles/instructions/moves/atomic.h"

namespace tilestitch::tiles {
namespace {

constexpr Size kLargestPiece = {1 << 15, 1 << 15};

// Cuts `shape` into pieces no larger than `piece`. visit gets a function that finds the piece in a tensor.
template <class Visit>
void for_each_piece(const int64_t* shape, Size piece, const Visit& visit) {
  for (int64_t slab = 0; slab < shape[0] * shape[1] * shape[2]; ++slab) {
    const int64_t index[] = {slab / shape[2] / shape[1], slab / shape[2] % shape[1], slab % shape[2]};
    for (int64_t row = 0; row < shape[3]; row += piece.rows) {
      for (int64_t col = 0; col < shape[4]; col += piece.cols) {
        const auto piece_of = [&](const GlobalView& view) {
          const int size = bytes_of(view.type);
          const int64_t* const stride = view.stride;
          const int64_t offset = index[0] * stride[0] + index[1] * stride[1] + index[2] * stride[2];
          uint8_t* const first = static_cast<uint8_t*>(view.data) + offset * size;
          return Matrix{first, size, {stride[3] * size}, {stride[4] * size}}.from(row, col);
        };
        visit(piece_of, static_cast<int>(std::min<int64_t>(piece.rows, shape[3] - row)),
              static_cast<int>(std::min<int64_t>(piece.cols, shape[4] - col)));
      }
    }
  }
}

// As much of a staging tile as the copy uses.
TileAccess staged_part(const TileView& stage, const int64_t* shape) {
  return {&stage, TileAccess::Destroy,
          static_cast<int>(std::min<int64_t>({stage.valid_rows, stage.rows, shape[3]})),
          static_cast<int>(std::min<int64_t>({stage.valid_cols, stage.cols, shape[4]}))};
}

// One half of the copy: the loads or the stores.
void describe_moves(Checker& check, const GlobalView& tensor, const int64_t* shape,
                    std::initializer_list<const TileView*> stages, GlobalUse use) {
  for (const TileView* const stage : stages) {
    if (stage != nullptr && stage->data != nullptr) check.access_tile(staged_part(*stage, shape));
  }
  if (!check.is_local(tensor.data)) return;
  for_each_piece(shape, kLargestPiece, [&](const auto& piece_of, int rows, int cols) {
    check.access_global(piece_of(tensor), rows, cols, use);
  });
}

// A piece is loaded once the last one in its tile has been stored.
void time_moves(CoreTimer& timer, const Instruction& instruction, const GlobalView& to,
                const GlobalView& from, const TileView& stage, const TileView* pong) {
  const TileView* const stages[] = {&stage, pong};
  const TileAccess part = staged_part(stage, from.shape);
  double stored[] = {0, 0};
  int slot = 0;
  const Size size = {std::max(part.rows, 1), std::max(part.cols, 1)};
  for_each_piece(from.shape, size, [&](const auto& piece_of, int rows, int cols) {
    timer.wait(PIPE_MTE2, stored[slot]);
    timer.begin(instruction, PIPE_MTE2, {}, {});
    if (stages[slot]->data != nullptr) timer.access_tile(staged_part(*stages[slot], from.shape));
    timer.access_global(piece_of(from), rows, cols, GlobalUse::Load);
    timer.hand_over(PIPE_MTE2, PIPE_MTE3);
    timer.begin(instruction, PIPE_MTE3, {}, {});
    timer.access_global(piece_of(to), rows, cols, GlobalUse::Store);
    stored[slot] = timer.after(PIPE_MTE3);
    if (pong != nullptr) slot ^= 1;
  });
  timer.hand_over(PIPE_MTE3, PIPE_MTE2);
}

}  // namespace

void copy_global(const Instruction& instruction, const GlobalView& to, const GlobalView& from,
                 const TileView& stage, const TileView* pong, bool atomic) {
  for (int axis = 0; axis < 5; ++axis) {
    if (from.shape[axis] > to.shape[axis])
      fail(instruction, "is given a destination that is smaller than the source");
  }
  if (Checker* check = this_core().check) {
    check->issue(instruction, PIPE_MTE2);
    describe_moves(*check, from, from.shape, {&stage, pong}, GlobalUse::Load);
    check->sync_within(PIPE_MTE2, PIPE_MTE3, SyncPlace::Last);
    if (pong == nullptr) check->sync_within(PIPE_ALL, PIPE_ALL, SyncPlace::Last);

    // The scalar unit does not wait for the last store.
    check->issue(instruction, PIPE_MTE3);
    describe_moves(*check, to, from.shape, {&stage, pong}, atomic ? GlobalUse::Add : GlobalUse::Store);
    check->sync_within(PIPE_MTE3, PIPE_MTE2, SyncPlace::Last);
  }
  if (CoreTimer* timer = this_core().timer) time_moves(*timer, instruction, to, from, stage, pong);
  for_each_piece(from.shape, kLargestPiece, [&](const auto& piece_of, int rows, int cols) {
    if (atomic) return add_atomically(piece_of(to), piece_of(from), to.type, rows, cols);
    copy(piece_of(to), piece_of(from), rows, cols);
  });
}

}  // namespace tilestitch::tiles
