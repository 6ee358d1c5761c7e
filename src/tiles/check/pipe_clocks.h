// What each pipe of one core knows to have ended.
//
// Instructions run here one at a time, but on the device each pipe runs by itself, and may begin an
// instruction before its last has ended. So each pipe has a clock, which flags, barriers and signals advance.
// Two accesses race if they overlap, one writes, and the later one's pipe does not know that the earlier has
// ended.
#pragma once

#include <map>

#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

// What one core knows to have ended on each pipe of each core of its cluster.
struct VectorClock {
  static constexpr int kPipes = 8;
  // In place of a last pipe, it has the core's ticks in a PeerLog.
  static constexpr int kPeerTick = kPipes - 1;
  static_assert(PIPE_ALL <= kPeerTick);

  uint32_t ended[kSubcores * kPipes] = {};

  static int index(int subcore, int pipe) { return kPipes * subcore + pipe; }

  void merge(const VectorClock& other) {
    for (int i = 0; i < kSubcores * kPipes; ++i)
      ended[i] = ended[i] < other.ended[i] ? other.ended[i] : ended[i];
  }
};

// What a flag or a signal tells another core: for each block, what has ended there.
using BlockClocks = std::map<int32_t, VectorClock>;

// One instruction, as a core issued it.
struct Issue {
  // The number of a plain store that is still in its core's cache.
  static constexpr uint32_t kNeverEnds = UINT32_MAX;

  Instruction instruction;
  int32_t block;
  uint32_t number;  // On its pipe, from 1.
  uint8_t subcore;
  pipe_t pipe;
  bool was_cached = false;  // A plain store that was still in the cache when its core signalled others.

  int index() const { return VectorClock::index(subcore, pipe); }
  bool is_of_core(const Issue& other) const { return block == other.block && subcore == other.subcore; }
};

void merge(BlockClocks& into, const BlockClocks& clocks);

class PipeClocks {
 public:
  void reset(int32_t block, int subcore);

  Issue issue(const Instruction& instruction, pipe_t pipe);

  // What has ended once the pipe's work so far has; and that the pipe's later work waits for that.
  VectorClock after(pipe_t pipe);
  void wait(pipe_t pipe, const VectorClock& clock);
  // The same between cores.
  BlockClocks publish(pipe_t pipe);
  void learn(pipe_t pipe, const BlockClocks& clocks);

  void set_peer_tick(uint32_t tick) { peer_tick_ = tick; }

  // A flag or a barrier within `current`, the last instruction.
  void sync_within(const Issue& current, pipe_t from, pipe_t to, SyncPlace place);

  const VectorClock& known(pipe_t pipe) const { return known_[pipe]; }
  bool has_ended(const Issue& earlier, pipe_t pipe) const;

  // What the other cores knew when they sent the flags that this one has waited for.
  const VectorClock& known_to_others() const { return known_to_others_; }

  // The last scalar instruction that some flag's clock includes.
  uint32_t scalar_published() const { return scalar_published_; }

  // Of each pipe, its last instruction.
  VectorClock issued() const;

 private:
  static constexpr int kPipes = PIPE_ALL;

  uint32_t& own(VectorClock& clock, int pipe) const {
    return clock.ended[VectorClock::index(subcore_, pipe)];
  }

  int32_t block_ = 0;
  uint8_t subcore_ = 0;
  VectorClock known_[kPipes];
  uint32_t issued_[kPipes] = {};
  uint32_t scalar_published_ = 0;
  uint32_t peer_tick_ = 0;
  VectorClock known_to_others_;
  BlockClocks other_blocks_;  // A wait for another block counts for every pipe.
};

}  // namespace tilestitch::tiles
