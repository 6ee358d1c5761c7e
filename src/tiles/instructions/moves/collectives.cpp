// A collective is the loads, stores and vector instructions that the chip makes of it, under its own name. So
// the checker and the estimate see each of them, and the tiles end up as they do there.
#include <algorithm>

#include <pto/cpu/arithmetic.hpp>
#include <pto/cpu/collectives.hpp>

#include "tiles/estimate/core_timer.h"
#include "tiles/instructions/moves/transfer.h"

namespace tilestitch::tiles {
namespace {

Instruction as_step(const Instruction& instruction, Opcode opcode) {
  return {instruction.name, instruction.site, opcode};
}

// A flag after the last step.
void pass_on(pipe_t from, pipe_t to) {
  const Core& core = this_core();
  if (core.check != nullptr) core.check->sync_within(from, to, SyncPlace::Last);
  if (core.timer != nullptr) core.timer->hand_over(from, to);
}

GlobalView advanced(GlobalView tensor, int64_t elements) {
  tensor.data = static_cast<uint8_t*>(tensor.data) + elements * bytes_of(tensor.type);
  return tensor;
}

const GlobalView& member_of(const Collective& collective, int rank) {
  const auto* const first = reinterpret_cast<const uint8_t*>(collective.members);
  return *reinterpret_cast<const GlobalView*>(first + rank * collective.member_pitch);
}

void check_group(const Instruction& instruction, const Collective& collective) {
  if (collective.members == nullptr || collective.ranks <= 0)
    fail(instruction,
         "is given a group with no members. Give ParallelGroup an array of tensors, and its size");
  if (collective.root < 0 || collective.root >= collective.ranks) {
    fail(instruction, "is given a group whose root is {}. Give one from 0 to {}", collective.root,
         collective.ranks - 1);
  }
}

// How the data of one rank is cut to the valid size of a tile.
class Pieces {
 public:
  Pieces(const Instruction& instruction, const Collective& collective, const GlobalView& model,
         const TileView& tile, bool may_cut = true)
      : collective_(collective), shape_(model.shape), rows_(tile.valid_rows), cols_(tile.valid_cols) {
    check_extents(instruction, model);
    if (rows_ <= 0 || cols_ <= 0)
      fail(instruction, "is given a tile of {} x {} valid elements. Give it at least one", rows_, cols_);
    const int64_t slabs = shape_[0] * shape_[1] * shape_[2];
    all_rows_ = slabs * shape_[3];
    down_ = (shape_[3] + rows_ - 1) / rows_;
    across_ = (shape_[4] + cols_ - 1) / cols_;
    count_ = slabs * down_ * across_;
    is_whole_ = count_ > 0 && (!may_cut || (all_rows_ <= rows_ && shape_[4] <= cols_));
    if (is_whole_) count_ = 1;
    const bool is_ragged = (collective.has_static_rows && shape_[3] % rows_ != 0) ||
                           (collective.has_static_cols && shape_[4] % cols_ != 0);
    if (count_ > 0 && !is_whole_ && is_ragged) {
      fail(instruction,
           "cannot cut {} x {} elements into pieces of its tile's static valid size, {} x {}. Make that "
           "DYNAMIC",
           shape_[3], shape_[4], rows_, cols_);
    }
  }

  int64_t count() const { return count_; }
  bool is_whole() const { return is_whole_; }
  int rows(int64_t piece) const {
    return static_cast<int>(std::min<int64_t>(rows_, is_whole_ ? all_rows_ : shape_[3] - first_row(piece)));
  }

  // The tile keeps this valid size.
  void fit(TileView& tile, int64_t piece) const {
    if (is_whole_) return;
    tile.valid_rows = rows(piece);
    tile.valid_cols = cols(piece);
  }

  GlobalView of(const GlobalView& tensor, int64_t piece) const {
    if (is_whole_) return tensor;
    const int64_t slab = piece / across_ / down_;
    const int64_t index[] = {slab / shape_[2] / shape_[1], slab / shape_[2] % shape_[1], slab % shape_[2],
                             first_row(piece), first_col(piece)};
    GlobalView part = tensor;
    for (int axis = 0; axis < 5; ++axis) part = advanced(part, index[axis] * tensor.stride[axis]);
    std::ranges::copy(std::array<int64_t, 5>{1, 1, 1, rows(piece), cols(piece)}, part.shape);
    return part;
  }

  // The chip cuts every member with the strides of the one at `model`.
  GlobalView of_member(int rank, int64_t piece, int model = 0) const {
    GlobalView member = member_of(collective_, is_whole_ ? rank : model);
    member.data = member_of(collective_, rank).data;
    return of(member, piece);
  }

  // In a rank's rows of the root's own tensor.
  GlobalView of_share(int rank, int64_t piece) const {
    GlobalView share = advanced(collective_.own, rank * shape_[3] * collective_.own.stride[3]);
    std::copy_n(shape_, 5, share.shape);
    return of(share, piece);
  }

 private:
  int64_t first_row(int64_t piece) const { return piece / across_ % down_ * rows_; }
  int64_t first_col(int64_t piece) const { return piece % across_ * cols_; }
  int cols(int64_t piece) const { return static_cast<int>(std::min(cols_, shape_[4] - first_col(piece))); }

  const Collective& collective_;
  const int64_t* shape_;
  int64_t rows_, cols_;
  int64_t all_rows_, down_, across_, count_;
  bool is_whole_;
};

// Takes all pieces through the tiles, `rounds` times. With two tiles, a load overlaps the last piece's
// stores.
template <class SourceOf, class StoreFrom>
void relay(const Instruction& instruction, const Collective& collective, const Pieces& pieces, int rounds,
           const SourceOf& source_of, const StoreFrom& store_from) {
  const bool overlaps = collective.pong != nullptr && !pieces.is_whole();
  TileView* const tiles[] = {collective.ping, overlaps ? collective.pong : collective.ping};
  const int64_t steps = rounds * pieces.count();
  const auto load_step = [&](int64_t step) {
    if (step == steps) return;
    const int64_t piece = step % pieces.count();
    pieces.fit(*tiles[step % 2], piece);
    load(as_step(instruction, Opcode::TLOAD), *tiles[step % 2],
         source_of(static_cast<int>(step / pieces.count()), piece));
  };
  load_step(0);
  for (int64_t step = 0; step < steps; ++step) {
    pass_on(PIPE_MTE2, PIPE_MTE3);
    store_from(*tiles[step % 2], static_cast<int>(step / pieces.count()), step % pieces.count());
    if (overlaps) load_step(step + 1);
    pass_on(PIPE_MTE3, PIPE_MTE2);
    if (!overlaps) load_step(step + 1);
  }
}

void store_step(const Instruction& instruction, const GlobalView& to, const TileView& from) {
  store(as_step(instruction, Opcode::TSTORE), to, from, /*atomic=*/false);
}

// Rows beyond the piece's were not loaded, and are not stored.
void combine(const Instruction& instruction, pto::comm::ReduceOp op, TileView total, TileView term,
             int rows) {
  constexpr std::pair<Opcode, Op> kSteps[] = {
      {Opcode::TADD, Op::Add}, {Opcode::TMAX, Op::Max}, {Opcode::TMIN, Op::Min}};
  const auto [opcode, operation] = kSteps[static_cast<int>(op)];
  total.valid_rows = term.valid_rows = rows;
  elementwise(as_step(instruction, opcode), total, operation, {Term::Whole, &total}, {Term::Whole, &term});
}

// Combines the other ranks' piece into `total`, which is being loaded with the root's.
void fold_others(const Instruction& instruction, const Collective& collective, const Pieces& pieces,
                 int64_t piece, const TileView& total, pto::comm::ReduceOp op) {
  const bool overlaps = collective.pong != nullptr;
  TileView* const tiles[] = {collective.ping, overlaps ? collective.pong : collective.ping};
  for (TileView* const tile : tiles) pieces.fit(*tile, piece);
  const int others = collective.ranks - 1;
  const auto load_other = [&](int other) {
    if (other == others) return;
    const int rank = other < collective.root ? other : other + 1;
    load(as_step(instruction, Opcode::TLOAD), *tiles[other % 2],
         pieces.of_member(rank, piece, collective.root));
  };
  load_other(0);
  for (int other = 0; other < others; ++other) {
    pass_on(PIPE_MTE2, PIPE_V);
    if (overlaps) load_other(other + 1);
    combine(instruction, op, total, *tiles[other % 2], pieces.rows(piece));
    pass_on(PIPE_V, PIPE_MTE2);
    if (!overlaps) load_other(other + 1);
  }
}

}  // namespace

void broadcast_to_ranks(const Instruction& instruction, const Collective& collective) {
  check_group(instruction, collective);
  const Pieces pieces(instruction, collective, collective.own, *collective.ping, collective.ranks > 1);
  const auto source_of = [&](int /*round*/, int64_t piece) { return pieces.of(collective.own, piece); };
  relay(instruction, collective, pieces, 1, source_of,
        [&](const TileView& tile, int /*round*/, int64_t piece) {
          for (int rank = 0; rank < collective.ranks; ++rank)
            store_step(instruction, pieces.of_member(rank, piece), tile);
        });
}

void gather_from_ranks(const Instruction& instruction, const Collective& collective) {
  check_group(instruction, collective);
  const Pieces pieces(instruction, collective, member_of(collective, 0), *collective.ping);
  const auto source_of = [&](int rank, int64_t piece) { return pieces.of_member(rank, piece); };
  const auto store_from = [&](const TileView& tile, int rank, int64_t piece) {
    store_step(instruction, pieces.of_share(rank, piece), tile);
  };
  relay(instruction, collective, pieces, collective.ranks, source_of, store_from);
}

void scatter_to_ranks(const Instruction& instruction, const Collective& collective) {
  check_group(instruction, collective);
  const Pieces pieces(instruction, collective, member_of(collective, 0), *collective.ping);
  const auto source_of = [&](int rank, int64_t piece) { return pieces.of_share(rank, piece); };
  const auto store_from = [&](const TileView& tile, int rank, int64_t piece) {
    store_step(instruction, pieces.of_member(rank, piece), tile);
  };
  relay(instruction, collective, pieces, collective.ranks, source_of, store_from);
}

void reduce_over_ranks(const Instruction& instruction, const Collective& collective, TileView& total,
                       pto::comm::ReduceOp op) {
  check_group(instruction, collective);
  if (op > pto::comm::ReduceOp::Min)
    fail(instruction, "is given ReduceOp {}. Give Sum, Max or Min", static_cast<int>(op));
  const GlobalView& roots = member_of(collective, collective.root);
  const Pieces pieces(instruction, collective, roots, total);
  for (int64_t piece = 0; piece < pieces.count(); ++piece) {
    pieces.fit(total, piece);
    load(as_step(instruction, Opcode::TLOAD), total, pieces.of(roots, piece));
    fold_others(instruction, collective, pieces, piece, total, op);
    pass_on(collective.ranks > 1 ? PIPE_V : PIPE_MTE2, PIPE_MTE3);
    store_step(instruction, pieces.of(collective.own, piece), total);
    pass_on(PIPE_MTE3, PIPE_MTE2);
  }
}

}  // namespace tilestitch::tiles
