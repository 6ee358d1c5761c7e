// The accesses to one memory by the pipes of one cluster, and the races among them.
#pragma once

#include <optional>

#include "tiles/check/pipe_clocks.h"
#include "tiles/check/span.h"

namespace tilestitch::tiles {

class PipeHistory {
 public:
  struct Access {
    Span span;
    Issue issue;
    bool writes;
  };

  // Global memory has no location.
  explicit PipeHistory(std::optional<TileType> location = {}) : location_(location) {}

  void clear();

  // The accesses of other pipes that this one races with: of each, the latest. `known` is its pipe's clock.
  std::vector<Access> find_races(const Access& access, const VectorClock& known) const;
  void report_race(const Access& access, const Access& earlier) const;

  // Reports the accesses of its own core that an access by another core races with.
  void check_arrival(const Access& access, const VectorClock& known_to_sender) const;

  // The latest read, or write, of the same bytes on the same pipe that may not have ended, or null.
  const Access* find_on_pipe(const Access& access, bool earlier_writes, const VectorClock& known) const;

  // How many bytes a pipe has written between two of its instructions.
  int64_t written_between(const Issue& earlier, const Issue& later) const;

  // The last read, or write, on a pipe if it may not have ended, or null.
  const Access* in_flight(int index, bool writes, const VectorClock& known) const;

  void add(const Access& access, const PipeClocks& clocks);

  // "the Vec buffer near 0x100"
  std::string describe_place(const Access& a, const Access& b) const;

 private:
  static constexpr int kIndices = kSubcores * VectorClock::kPipes;

  // Around some spans.
  struct Hull {
    int64_t begin = INT64_MAX, end = 0;

    void cover(const Hull& other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
    bool meets(const Span& span) const { return span.begin < end && span.end() > begin; }
  };

  // The reads, or the writes, of one pipe, oldest first. Of equal spans only the last counts.
  struct List {
    std::vector<Access> accesses;
    Hull hull = {};
    size_t compacted = 0;

    // So that a search of a long list can skip: element i of level n is around the i-th 16 * 2^n accesses.
    std::vector<std::vector<Hull>> groups = {};

    const Access* find(const Access& access, uint32_t ended, size_t depth) const;
    size_t skip(const Span& span, size_t end) const;
    void group();
    void compact();
  };

  template <class Visit>
  void for_each_race(const Access& access, uint32_t indices, const VectorClock& known,
                     const Visit& visit) const;

  std::optional<TileType> location_;
  uint32_t used_ = 0;  // A bit for each index.
  List lists_[kIndices][2];
};

// "reads" or "writes", and "reading" or "writing".
const char* verb_of(const PipeHistory::Access& access);
const char* participle_of(const PipeHistory::Access& access);

}  // namespace tilestitch::tiles
