// For each byte of symmetric memory, its last store and its other uses since, kept to find races between
// ranks.
#pragma once

#include <map>
#include <set>

#include "tiles/peers/knowledge.h"

namespace tilestitch::tiles {

struct PeerRace {
  struct Side {
    const PeerEvent* event;
    Moment moment;
    uint32_t strand;
    bool is_rest_of_line = false;  // Bytes that a store only writes back with its own.
  };

  Side earlier, later;  // In the replay.
  int64_t place;
};

class WindowHistory {
 public:
  explicit WindowHistory(Budget& budget) : budget_(budget) {}

  // Accesses must come after all that their lanes know of.
  void add(const PeerRace::Side& access, const Knowledge& known);

  // The first for each pair of ranks and lines.
  const std::vector<PeerRace>& races() const { return races_; }

 private:
  using Side = PeerRace::Side;

  struct Piece {
    int64_t end;
    std::vector<Side> uses;
  };
  using Pieces = std::map<int64_t, Piece>;  // By first byte. They do not overlap.

  void add_run(const Side& access, const Knowledge& known, int64_t begin, int64_t end);
  Pieces::iterator cut(int64_t place);
  void add_use(Piece& piece, const Side& access);
  void note(const PeerRace& race);

  Budget& budget_;
  Pieces pieces_;
  size_t most_pieces_ = 0;
  std::set<std::tuple<int32_t, uint32_t, int32_t, uint32_t>> noted_;
  std::vector<PeerRace> races_;
};

}  // namespace tilestitch::tiles
