// TPipe: queues of tiles between the cube and the vector cores, built on the device's flags and credits.
#include <algorithm>

#include <pto/cpu/pipe.hpp>

#include "tiles/cores/cluster.h"
#include "tiles/instructions/cube/accumulator.h"
#include "tiles/instructions/moves/atomic.h"
#include "tiles/instructions/moves/drain.h"

namespace tilestitch::tiles {
namespace {

using pto::TileSplitAxis;

bool is_cube() {
  return this_core().kind == CoreKind::Cube;
}

// One direction of a TPipe, as the running core sees it.
class Queue {
 public:
  Queue(const Instruction& instruction, const PipeEnd& end, bool produces, TileSplitAxis split)
      : instruction_(instruction),
        end_(end),
        pipe_(end.pipe_),
        cluster_(this_cluster(instruction)),
        produces_(produces),
        split_(split) {
    const PipeView& pipe = end.pipe_;
    if (pipe.slots == 0) fail(instruction, "is called on an end that belongs to no TPipe");
    const int direction = pipe.direction & 3;
    const bool from_cube = is_cube() == produces;
    if ((direction & (from_cube ? pto::DIR_C2V : pto::DIR_V2C)) == 0) {
      fail(instruction, "on a {} core goes against the direction of its TPipe",
           is_cube() ? "cube" : "vector");
    }
    ready_flag = pipe.flag + (direction == pto::DIR_BOTH && !from_cube ? 2 : 0);
    on_chip = instruction.chip().isa.cube_vector_paths && pipe.direction <= pto::DIR_BOTH;
  }

  void send() const {
    const int flag = produces_ ? ready_flag : ready_flag + 1;
    for_each_scope([&](FlagScope scope) { cluster_.send(instruction_, scope, flag, pipe()); });
  }

  // A wait on PIPE_S holds up every pipe.
  void receive() const {
    const int flag = produces_ ? ready_flag + 1 : ready_flag;
    for_each_scope([&](FlagScope scope) {
      cluster_.receive(instruction_, {scope}, flag, instruction_.chip().isa.flags_per_lane ? pipe() : PIPE_S);
    });
  }

  void fill_slot(const TileView& whole, int lane, const PushedResult& result) const {
    if (is_empty(whole)) return forget_uses();
    const bool from_acc = whole.location == TileType::Acc;
    const bool packed = on_chip ? result.has_dynamic_rows : whole.compact == pto::CompactMode::Normal;
    const TileView tile = from_acc ? with_box_rows(whole, packed) : whole;
    const int rows = tile.valid_rows;
    const int cols = tile.valid_cols;
    if (from_acc) check_pitch(instruction_, tile, cols);
    if (!from_acc && on_chip && tile.order != Order::NZ)
      object(instruction_,
             "on {} does not change the layout on the way to Mat. First TMOV the tile to an NZ one",
             instruction_.chip().name);

    const bool handshake = from_acc && (result.handshake || pipe_.unit_flag);
    if (handshake) hand_over(PIPE_M, PIPE_FIX);
    TileView scales{};
    const Drain drain = chosen_drain(result.scale, result.relu, scales);
    CoreMonitor* const monitor =
        begin(instruction_, pipe(),
              {reads(tile), result.scale == Drain::PerColumn ? reads(scales, 1, cols) : TileAccess{}});
    TileView pushed = tile;
    pushed.type = result.type;
    pushed.order = from_acc ? result.order : Order::NZ;
    const SlotUse use = use_of(pushed, lane);
    check_push(use, pipe_);
    if (SlotUses* const uses = compared_uses()) uses->push(use);
    const Matrix part = slot(use, lane);
    if (monitor != nullptr && uses_ring())
      monitor->access_global(part, rows, cols, result.atomic ? GlobalUse::Add : GlobalUse::Store);

    const Matrix source = from_acc ? drained(tile, result.type, drain) : matrix_of(tile);
    if (result.atomic && uses_ring()) {
      add_atomically(part, source, result.type, rows, cols);
    } else {
      copy(part, source, rows, cols);
    }
    if (handshake) hand_over(PIPE_FIX, PIPE_M);
  }

  void copy_slot(const TileView& tile, int lane) const {
    if (is_empty(tile)) return forget_uses();
    const int rows = tile.valid_rows;
    const int cols = tile.valid_cols;
    CoreMonitor* const monitor =
        begin(instruction_, pipe(), {{&tile, on_chip ? TileAccess::Arrive : TileAccess::Write, rows, cols}});
    const SlotUse use = use_of(tile, lane);
    if (SlotUses* const uses = compared_uses()) uses->pop(use);
    const Matrix part = slot(use, lane);
    if (monitor != nullptr && uses_ring()) monitor->access_global(part, rows, cols, GlobalUse::Load);
    copy(matrix_of(tile), part, rows, cols);
  }

  // For a transfer whose ends cannot be compared.
  void forget_uses() const {
    if (keeps_uses()) held_slot().uses.forget();
  }

  // Whether the consumer has just finished a batch of slots.
  bool owes_credit() const { return end_.signals_ && end_.tileIndex % credit_period(pipe_.slots) == 0; }

  int ready_flag;  // That of the credits follows it.
  bool on_chip;

 private:
  bool uses_ring() const { return !on_chip && pipe_.ring != nullptr; }

  QueueSlot& held_slot() const {
    const auto inside = enter_runtime();
    return cluster_.queue_slot(ready_flag, end_.tileIndex % pipe_.slots);
  }

  // A ring gives the chip's values anyway, so only the checker pays for this there.
  bool keeps_uses() const { return !uses_ring() || this_core().check != nullptr; }

  // Null too if the kernel handles the flags itself, as it does to use a slot in parts.
  SlotUses* compared_uses() const {
    if (keeps_uses() && end_.waits_ && end_.signals_) return &held_slot().uses;
    forget_uses();
    return nullptr;
  }

  bool halves_rows() const { return split_ == pto::TILE_UP_DOWN || split_ == pto::TILE_UP_DOWN_ODD; }
  bool halves_cols() const { return split_ == pto::TILE_LEFT_RIGHT || split_ == pto::TILE_LEFT_RIGHT_ODD; }
  int odd() const { return split_ >= pto::TILE_UP_DOWN_ODD ? 1 : 0; }  // Lane 0 has one more than lane 1.

  // The pipe that uses the slots on this side.
  pipe_t pipe() const {
    if (produces_) return is_cube() ? PIPE_FIX : PIPE_MTE3;
    return !on_chip ? PIPE_MTE2 : is_cube() ? PIPE_MTE1 : PIPE_V;
  }

  SlotUse use_of(const TileView& tile, int lane) const {
    if (lane != 0 && lane != 1) fail(instruction_, "is given lane {}, but the lanes are 0 and 1", lane);
    const auto whole = [&](int part, bool halved) {
      return halved && !is_cube() ? 2 * part + odd() * (2 * lane - 1) : part;
    };
    const int rows = whole(tile.valid_rows, halves_rows());
    const int cols = whole(tile.valid_cols, halves_cols());
    return {instruction_, tile, split_, on_chip, rows, cols, end_.entryOffset};
  }

  // Where this core's part of a transfer lies.
  Matrix slot(const SlotUse& use, int lane) const {
    const int size = bytes_of(use.tile.type);
    int64_t rows = use.rows;
    int64_t cols = use.cols;

    uint8_t* data = nullptr;
    if (uses_ring()) {
      data = pipe_.ring + int64_t{end_.tileIndex % pipe_.slots} * pipe_.slot_bytes + end_.entryOffset;
    } else {
      QueueSlot& held = held_slot();
      if (produces_) {
        held.rows = static_cast<int>(rows);
        held.cols = static_cast<int>(cols);
      }
      // Room for a consumer whose tile is larger than what came: it gets stale bytes for the rest.
      held.bytes.resize(std::max<size_t>(held.bytes.size(), (rows + held.rows) * (cols + held.cols) * size));
      rows = held.rows;
      cols = held.cols;
      data = held.bytes.data();
    }
    const Matrix all = row_major({data, cols * size}, size);
    if (is_cube() || lane == 0) return all;
    return all.from(halves_rows() ? (rows + odd()) / 2 : 0, halves_cols() ? (cols + odd()) / 2 : 0);
  }

  // With a flag for each lane, a tile that is not split concerns lane 0 only.
  template <class Visit>
  void for_each_scope(const Visit& visit) const {
    if (!instruction_.chip().isa.flags_per_lane) return visit(FlagScope::CubeAndLanes);
    if (is_cube() || this_core().lane == 0) visit(FlagScope::CubeAndLane0);
    if (is_cube() ? split_ != pto::TILE_NO_SPLIT : this_core().lane == 1) visit(FlagScope::CubeAndLane1);
  }

  const Instruction& instruction_;
  const PipeEnd& end_;
  const PipeView& pipe_;
  Cluster& cluster_;
  bool produces_;
  TileSplitAxis split_;
};

}  // namespace

// With both directions, the ring towards the cube follows the other.
void open_pipe(const PipeView& pipe, PipeEnd& producer, PipeEnd& consumer, ChipId chip) noexcept {
  producer.pipe_ = consumer.pipe_ = pipe;
  if (pipe.direction != (chip_of(chip).isa.cube_vector_paths ? pto::DIR_BOTH_GM : pto::DIR_BOTH)) return;
  (is_cube() ? consumer : producer).entryOffset = static_cast<int32_t>(pipe.slots * pipe.slot_bytes);
}

void signal_other_end(const Instruction& instruction, const PipeEnd& end, bool produces,
                      TileSplitAxis split) {
  Queue(instruction, end, produces, split).send();
}

void blocking::await_other_end(const Instruction& instruction, const PipeEnd& end, bool produces,
                               TileSplitAxis split) {
  Queue(instruction, end, produces, split).receive();
}

void blocking::push(const Instruction& instruction, PipeEnd& producer, const TileView& tile,
                    TileSplitAxis split, int lane, const PushedResult& result) {
  const Queue queue(instruction, producer, true, split);
  if (result.lane != 0 || (result.order != Order::ND && !queue.on_chip))
    fail(instruction,
         "is given FixpipeParams with a SubBlockId, or a layout in global memory, that the CPU device lacks");
  producer.split_ = split;
  if (producer.waits_ && needs_credit(producer.pipe_.slots, producer.tileIndex)) queue.receive();
  queue.fill_slot(tile, lane, result);
  if (producer.signals_) queue.send();
  ++producer.tileIndex;
}

void blocking::pop(const Instruction& instruction, PipeEnd& consumer, TileView& tile, TileSplitAxis split,
                   int lane) {
  const Queue queue(instruction, consumer, false, split);
  if (consumer.waits_) queue.receive();

  // A chip with paths between its cores packs the copies of slots in global memory by the tile's size.
  const PipeView& pipe = consumer.pipe_;
  const bool packs = instruction.chip().isa.cube_vector_paths && !queue.on_chip;
  const uint64_t pitch = packs ? tile.rows * tile.cols * bytes_of(tile.type) : pipe.slot_bytes;
  const uint64_t local = consumer.tileIndex % (queue.on_chip ? pipe.slots : pipe.local_slots);
  const uint64_t base = is_cube() ? pipe.cube_base : pipe.vector_base;
  tile.data =
      tile_address(instruction, tile, base + local * pitch + (queue.on_chip ? consumer.entryOffset : 0));
  queue.copy_slot(tile, lane);
  ++consumer.tileIndex;
  if (!queue.on_chip && queue.owes_credit()) queue.send();
}

void blocking::take_slot(const Instruction& instruction, PipeEnd& end, bool produces, GlobalView& tensor,
                         TileSplitAxis split) {
  const Queue queue(instruction, end, produces, split);
  const PipeView& pipe = end.pipe_;
  if (queue.on_chip || pipe.ring == nullptr)
    fail(instruction, "is given a global tensor, but the slots of its TPipe are not in global memory");
  if (produces) end.split_ = split;
  if (!produces || (end.waits_ && needs_credit(pipe.slots, end.tileIndex))) queue.receive();
  queue.forget_uses();

  const int64_t part =
      split == pto::TILE_NO_SPLIT ? 0 : tensor.shape[4] * (split == pto::TILE_UP_DOWN ? tensor.shape[3] : 1);
  const int64_t slot = end.tileIndex++ % pipe.slots;
  tensor.data = pipe.ring + slot * pipe.slot_bytes + this_core().lane * part * bytes_of(tensor.type);
}

// TPOP has already freed a slot that it copied out of global memory.
void free_slot(const Instruction& instruction, const PipeEnd& consumer, TileSplitAxis split, bool of_tile) {
  if (of_tile && !instruction.chip().isa.cube_vector_paths) return;
  const Queue queue(instruction, consumer, false, split);
  if ((queue.on_chip || !of_tile) && queue.owes_credit()) queue.send();
}

// Takes the credits that are still due, so that the next user of these flags finds them clear.
void blocking::close_pipe(const Instruction& instruction, const PipeEnd& producer) {
  if (producer.tileIndex == 0 || std::uncaught_exceptions() > 0) return;
  const Queue queue(instruction, producer, true, producer.split_);
  for (uint32_t due = unclaimed_credits(producer.pipe_.slots, producer.tileIndex); due > 0; --due)
    queue.receive();
}

}  // namespace tilestitch::tiles
