// Copies between ranks. The chip loads each piece into a staging tile and stores it from there. Here the
// bytes go straight across, and only the monitors hear of the tiles.
#include "tiles/instructions/moves/remote.h"

#include "tiles/instructions/moves/atomic.h"
#include "tiles/instructions/moves/transfer.h"

namespace tilestitch::tiles {
namespace {

// As much of a staging tile as the copy uses.
TileAccess staged_part(const TileView& stage, const int64_t* shape) {
  return {&stage, TileAccess::Destroy,
          static_cast<int>(std::min<int64_t>({stage.valid_rows, stage.rows, shape[3]})),
          static_cast<int>(std::min<int64_t>({stage.valid_cols, stage.cols, shape[4]}))};
}

// Of 4-bit values, with a shape and strides that count bytes, as a load or a store would move them.
GlobalView with_whole_bytes(GlobalView tensor) {
  const int packed_axis = tensor.layout == pto::Layout::DN ? 3 : 4;
  for (int axis = 0; axis < 5; ++axis) {
    int64_t& values = axis == packed_axis ? tensor.shape[axis] : tensor.stride[axis];
    values = (values + 1) / 2;
  }
  return tensor;
}

void copy_through(const Instruction& instruction, const GlobalView& to, const GlobalView& from,
                  const TileView& stage, const TileView* pong, bool atomic) {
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

}  // namespace

void describe_moves(Checker& check, const GlobalView& tensor, const int64_t* shape,
                    std::initializer_list<const TileView*> stages, GlobalUse use) {
  for (const TileView* const stage : stages) {
    if (stage != nullptr && stage->data != nullptr) check.access_tile(staged_part(*stage, shape));
  }
  const bool is_local = check.is_local(tensor.data);
  for_each_piece(shape, kLargestPiece, [&](const auto& piece_of, int rows, int cols) {
    if (is_local) return check.access_global(piece_of(tensor), rows, cols, use);
    check.access_remote(piece_of(tensor), rows, cols, use);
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

void copy_global(const Instruction& instruction, const GlobalView& to, const GlobalView& from,
                 const TileView& stage, const TileView* pong, bool atomic) {
  check_extents(instruction, from);
  for (int axis = 0; axis < 5; ++axis) {
    if (from.shape[axis] > to.shape[axis]) {
      fail(
          instruction,
          "is given a destination that is smaller than the source: {} elements for {} on axis {}. Enlarge it",
          to.shape[axis], from.shape[axis], axis);
    }
  }
  if (!has_four_bits(from.type)) return copy_through(instruction, to, from, stage, pong, atomic);
  const TileView pong_bytes = in_bytes(pong != nullptr ? *pong : stage);
  copy_through(instruction, with_whole_bytes(to), with_whole_bytes(from), in_bytes(stage),
               pong != nullptr ? &pong_bytes : nullptr, atomic);
}

}  // namespace tilestitch::tiles
