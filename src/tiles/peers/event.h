// What a rank notes of its use of symmetric memory, for all ranks to replay after the run.
//
// A rank's run is a row of stages, each of which ends before the next begins. A stage is a kernel that takes
// symmetric memory, or the exchanges between two such kernels, or a g.symmetric. Its lanes run side by side:
// the cores of the kernel, or the exchanges. A lane counts its accesses and waits in ticks.
#pragma once

#include <vector>

#include "tiles/check/span.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

struct PeerEvent {
  enum class Kind : uint8_t {
    Load,
    Poll,  // A load that may be waiting for a flag.
    Store,
    Add,
    Wait,    // For one word to pass `test` against `value`.
    Learn,   // The lane `source` has come to the tick `number`.
    Follow,  // The exchange in the lane `source` has ended.
    Begin,   // Of the exchange `number` in the stream `source`.
    End,
  };

  // How a write reaches memory.
  enum class Way : uint8_t {
    Direct,
    Notify,  // It sets or adds `value`.
    Cache,   // Plain C++.
    Late,    // The same store again, as it leaves the cache after its core has signalled.
  };

  Kind kind;
  Way way = Way::Direct;
  pto::comm::WaitCmp test = {};
  int32_t value = 0;
  uint32_t lane = 0, tick = 0;
  uint32_t site = 0;  // Only its own rank can name it.
  uint32_t source = 0;
  // The ranks of a host draw tickets from one counter. A write of a kernel draws one before it is made. A
  // wait notes the next one after it has passed, so all that it can have seen have lower ones.
  uint64_t number = 0;
  Span span = {};  // In places, which are the same on all ranks, unlike addresses.

  bool writes() const { return kind == Kind::Store || kind == Kind::Add; }
  bool has_ticket() const { return writes() && number != 0; }
  bool writes_back_lines() const { return kind == Kind::Store && way != Way::Direct; }

  // Small enough to be what a poll waits for.
  bool may_be_flag() const {
    constexpr int64_t kMostPlainBytes = 8, kMostMovedBytes = 64;
    return has_ticket() && span.count * span.bytes <= (way == Way::Cache ? kMostPlainBytes : kMostMovedBytes);
  }
};

// Events in the order in which they happened: all of a kernel's, or those of one exchange.
struct Strand {
  uint32_t stage;
  std::vector<PeerEvent> events;
};

// One rank's, in written order.
using Strands = std::vector<Strand>;

// A tick of a lane. Tick 0 says only that the earlier stages have ended.
struct Moment {
  int32_t rank;
  uint32_t stage, lane, tick;
};

}  // namespace tilestitch::tiles
