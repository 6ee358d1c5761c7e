// What the cores of one task tell each other through global memory, and through flags that reach all blocks.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "tiles/check/pipe_clocks.h"

namespace tilestitch::tiles {

// The task's cores may use it at once.
class Signals {
 public:
  // The most bytes of a store that another core may be polling.
  static constexpr int64_t kMostBytes = 256;

  // Each wait copies a clock for each block that it hears of. No chip runs this many at once.
  static constexpr size_t kMostBlocksKnown = 512;

  // Whoever later reads these bytes learns the clocks. One who waits for a condition learns them only up to
  // the send that made it hold, since on a chip it may go on before the later ones.
  void send(int64_t begin, int64_t bytes, const BlockClocks& clocks, std::optional<Change> change = {});
  BlockClocks take(int64_t begin, int64_t bytes, std::optional<Condition> awaited);

  // A group of cores, a flag's id and a round.
  using Meeting = std::tuple<int, int, uint32_t>;
  void arrive(const Meeting& meeting, const BlockClocks& clocks);
  BlockClocks arrived(const Meeting& meeting) const;

  // A signal that was sent while its core's moves were in flight.
  struct Early {
    Issue signal;
    VectorClock ended, issued;
  };
  void add_early(const Early& early);

  // The signal that can overtake this move, if any.
  std::optional<Instruction> overtaker_of(const Issue& move) const;

  // What is wrong with a signal if none of the task's cores takes it. It is then for someone else, whose
  // accesses are not seen.
  struct Fault {
    Instruction signal;
    CallSite other;
    Severity severity;
    std::string problem;
  };
  void report_unless_taken(int64_t word, Fault fault);

  // Makes those reports, when the task has ended.
  void check_untaken() const;

 private:
  struct Stage {
    int32_t value;
    BlockClocks clocks;  // Of all sends up to then.
  };

  struct Word {
    int64_t end;
    BlockClocks clocks;
    bool was_taken = false;
    std::vector<Fault> faults;  // One for each pair of lines.

    // Its last values, as far back as they are known and only rise or only fall.
    std::deque<Stage> stages;

    void add_stage(const Change& change, const BlockClocks& sent);
    const BlockClocks& clocks_when(const Condition& awaited) const;
  };

  mutable std::mutex mutex_;
  std::map<int64_t, Word> words_;  // By first byte.
  std::map<Meeting, BlockClocks> meetings_;
  std::map<std::pair<int32_t, int>, Early> early_;  // The last of each block and subcore.
};

std::string remedy_for_overtaking(const Instruction& signal, pipe_t pipe);

}  // namespace tilestitch::tiles
