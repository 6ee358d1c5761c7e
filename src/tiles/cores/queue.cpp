// TPipe: queues of tiles between the cube and the vector cores, built on the device's flags and credits.
#include <algorithm>

#include <pto/cpu/pipe.hpp>

#include "tiles/cores/cluster.h"

namespace tilestitch::tiles {
namespace {

using pto::TileSplitAxis;

bool is_cube() {
  return this_core().kind == CoreKind::Cube;
}

// One direction of a TPipe, as the running core sees it.
class Queue {
 public:
  Queue(const Instruction& instruction, const PipeView& pipe, bool produces, TileSplitAxis split)
      : instruction_(instruction),
        pipe_(pipe),
        cluster_(this_cluster(instruction)),
        produces_(produces),
        split_(split) {
    const int direction = pipe.direction & 3;
    const bool from_cube = is_cube() == produces;
    if ((direction & (from_cube ? pto::DIR_C2V : pto::DIR_V2C)) == 0) {
      fail(instruction, "on a {} core goes against the direction of its TPipe",
           is_cube() ? "cube" : "vector");
    }
    ready_flag = pipe.flag + (direction == pto::DIR_BOTH && !from_cube ? 2 : 0);
    credit_flag = ready_flag + 1;
    on_chip = instruction.chip().isa.cube_vector_paths && pipe.direction <= pto::DIR_BOTH;
  }

  // Credits travel in batches of this many slots.
  uint32_t period() const { return pipe_.slots <= 2 ? pipe_.slots : pipe_.slots / 2; }

  void send(int flag) const {
    for_each_scope([&](FlagScope scope) { cluster_.send(scope, flag, pipe()); });
  }

  // A wait on PIPE_S holds up every pipe.
  void receive(int flag) const {
    for_each_scope([&](FlagScope scope) {
      cluster_.receive(instruction_, {scope}, flag, instruction_.chip().isa.flags_per_lane ? pipe() : PIPE_S);
    });
  }

  // Copies the tile into its slot, or out of it.
  void transfer(const PipeEnd& end, const TileView& tile, int lane) const {
    if (is_empty(tile)) return;
    const int rows = tile.valid_rows;
    const int cols = tile.valid_cols;
    const TileAccess::Use use = produces_ ? TileAccess::Read
                                : on_chip ? TileAccess::Arrive
                                          : TileAccess::Write;
    CoreMonitor* const monitor = begin(instruction_, pipe(), {{&tile, use, rows, cols}});
    const Matrix part = slot(end, tile, lane);
    if (monitor != nullptr && uses_ring())
      monitor->access_global(part, tile.type, rows, cols, GlobalUse::Queue);
    copy(produces_ ? part : matrix_of(tile), produces_ ? matrix_of(tile) : part, rows, cols);
  }

  int ready_flag, credit_flag;
  bool on_chip;

 private:
  bool uses_ring() const { return !on_chip && pipe_.ring != nullptr; }

  // The pipe that uses the slots on this side.
  pipe_t pipe() const {
    if (produces_) return is_cube() ? PIPE_FIX : PIPE_MTE3;
    return !on_chip ? PIPE_MTE2 : is_cube() ? PIPE_MTE1 : PIPE_V;
  }

  // Where this core's part of a transfer lies.
  Matrix slot(const PipeEnd& end, const TileView& tile, int lane) const {
    const int size = bytes_of(tile.type);
    const bool halves_rows = split_ == pto::TILE_UP_DOWN || split_ == pto::TILE_UP_DOWN_ODD;
    const bool halves_cols = split_ == pto::TILE_LEFT_RIGHT || split_ == pto::TILE_LEFT_RIGHT_ODD;
    const int odd = split_ >= pto::TILE_UP_DOWN_ODD ? 1 : 0;  // Lane 0 has one more than lane 1.
    if (lane != 0 && lane != 1) fail(instruction_, "is given lane {}, but the lanes are 0 and 1", lane);
    const auto whole = [&](int part, bool halved) {
      return halved && !is_cube() ? 2 * part + odd * (2 * lane - 1) : part;
    };
    int64_t rows = whole(tile.valid_rows, halves_rows);
    int64_t cols = whole(tile.valid_cols, halves_cols);

    uint8_t* data = nullptr;
    const uint32_t index = end.transfers % pipe_.slots;
    if (uses_ring()) {
      data = pipe_.ring + int64_t{index} * pipe_.slot_bytes + end.entry_offset;
    } else {
      QueueSlot& held = cluster_.queue_slot(ready_flag, index);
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
    return all.from(halves_rows ? (rows + odd) / 2 : 0, halves_cols ? (cols + odd) / 2 : 0);
  }

  // With a flag for each lane, a tile that is not split concerns lane 0 only.
  template <class Visit>
  void for_each_scope(const Visit& visit) const {
    if (!instruction_.chip().isa.flags_per_lane) return visit(FlagScope::CubeAndLanes);
    if (is_cube() || this_core().lane == 0) visit(FlagScope::CubeAndLane0);
    if (is_cube() ? split_ != pto::TILE_NO_SPLIT : this_core().lane == 1) visit(FlagScope::CubeAndLane1);
  }

  const Instruction& instruction_;
  const PipeView& pipe_;
  Cluster& cluster_;
  bool produces_;
  TileSplitAxis split_;
};

}  // namespace

// With both directions, the ring towards the cube follows the other.
void open_pipe(const PipeView& pipe, PipeEnd& producer, PipeEnd& consumer, ChipId chip) noexcept {
  if (pipe.direction != (chip_of(chip).isa.cube_vector_paths ? pto::DIR_BOTH_GM : pto::DIR_BOTH)) return;
  (is_cube() ? consumer : producer).entry_offset = static_cast<int32_t>(pipe.slots * pipe.slot_bytes);
}

void blocking::push(const Instruction& instruction, PipeView& pipe, PipeEnd& producer, const TileView& tile,
                    TileSplitAxis split, int lane) {
  const Queue queue(instruction, pipe, true, split);
  pipe.split = split;
  const uint32_t transfer = producer.transfers;
  if (transfer >= pipe.slots && transfer % queue.period() == 0) {
    if (producer.waits) queue.receive(queue.credit_flag);
    ++pipe.credits_taken;
  }
  queue.transfer(producer, tile, lane);
  if (producer.signals) queue.send(queue.ready_flag);
  ++producer.transfers;
}

void blocking::pop(const Instruction& instruction, const PipeView& pipe, PipeEnd& consumer, TileView& tile,
                   TileSplitAxis split, int lane) {
  const Queue queue(instruction, pipe, false, split);
  if (consumer.waits) queue.receive(queue.ready_flag);

  const uint64_t base = is_cube() ? pipe.cube_base : pipe.vector_base;
  const uint64_t local = consumer.transfers % (queue.on_chip ? pipe.slots : pipe.local_slots);
  tile.data = tile_address(instruction, tile.location,
                           base + local * pipe.slot_bytes + (queue.on_chip ? consumer.entry_offset : 0));
  queue.transfer(consumer, tile, lane);
  ++consumer.transfers;
  if (!queue.on_chip && consumer.signals && consumer.transfers % queue.period() == 0)
    queue.send(queue.credit_flag);
}

// A tile that came through global memory was copied out of its slot, which TPOP then freed.
void free_slot(const Instruction& instruction, const PipeView& pipe, const PipeEnd& consumer,
               TileSplitAxis split) {
  if (!instruction.chip().isa.cube_vector_paths) return;
  const Queue queue(instruction, pipe, false, split);
  if (queue.on_chip && consumer.signals && consumer.transfers % queue.period() == 0)
    queue.send(queue.credit_flag);
}

// Takes the credits that are still due, so that the next user of these flags finds them clear.
void blocking::close_pipe(const Instruction& instruction, PipeView& pipe, const PipeEnd& producer) {
  if (producer.transfers == 0 || std::uncaught_exceptions() > 0) return;
  const Queue queue(instruction, pipe, true, pipe.split);
  const auto due = static_cast<int32_t>(producer.transfers / queue.period());
  for (; pipe.credits_taken < due; ++pipe.credits_taken) queue.receive(queue.credit_flag);
}

}  // namespace tilestitch::tiles
