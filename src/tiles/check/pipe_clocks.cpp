#include "tiles/check/pipe_clocks.h"

namespace tilestitch::tiles {

void merge(BlockClocks& into, const BlockClocks& clocks) {
  for (const auto& [block, clock] : clocks) into[block].merge(clock);
}

void PipeClocks::reset(int32_t block, int subcore) {
  *this = {};
  block_ = block;
  subcore_ = static_cast<uint8_t>(subcore);
}

// The scalar unit issues everything, so whatever it has waited for is behind every later instruction.
Issue PipeClocks::issue(const Instruction& instruction, pipe_t pipe) {
  known_[pipe].merge(known_[PIPE_S]);
  return {instruction, block_, ++issued_[pipe], subcore_, pipe};
}

VectorClock PipeClocks::after(pipe_t pipe) {
  VectorClock clock = known_[PIPE_S];
  for (int each = 0; each < kPipes; ++each) {
    if (each != pipe && pipe < PIPE_ALL) continue;
    clock.merge(known_[each]);
    own(clock, each) = issued_[each];
    if (each == PIPE_S) scalar_published_ = issued_[each];
  }
  return clock;
}

void PipeClocks::wait(pipe_t pipe, const VectorClock& clock) {
  known_[pipe < PIPE_ALL ? pipe : PIPE_S].merge(clock);
}

// What the scalar unit did before it issued a flag has ended by the time another core sees that.
BlockClocks PipeClocks::publish(pipe_t pipe) {
  BlockClocks clocks = other_blocks_;
  clocks[block_] = after(pipe);
  own(clocks[block_], PIPE_S) = scalar_published_ = issued_[PIPE_S];
  own(clocks[block_], VectorClock::kPeerTick) = peer_tick_;
  return clocks;
}

void PipeClocks::learn(pipe_t pipe, const BlockClocks& clocks) {
  for (const auto& [block, clock] : clocks) {
    if (block != block_) {
      other_blocks_[block].merge(clock);
      continue;
    }
    wait(pipe, clock);
    known_to_others_.merge(clock);
  }
}

void PipeClocks::sync_within(const Issue& current, pipe_t from, pipe_t to, SyncPlace place) {
  const uint32_t unfinished = place == SyncPlace::Last ? 0 : 1;
  issued_[current.pipe] -= unfinished;
  wait(to, after(from));
  issued_[current.pipe] += unfinished;
  known_[current.pipe].merge(known_[PIPE_S]);
}

bool PipeClocks::has_ended(const Issue& earlier, pipe_t pipe) const {
  if (earlier.block == block_) return earlier.number <= known_[pipe].ended[earlier.index()];
  const auto other = other_blocks_.find(earlier.block);
  return other != other_blocks_.end() && earlier.number <= other->second.ended[earlier.index()];
}

VectorClock PipeClocks::issued() const {
  VectorClock clock;
  for (int pipe = 0; pipe < kPipes; ++pipe) own(clock, pipe) = issued_[pipe];
  return clock;
}

}  // namespace tilestitch::tiles
