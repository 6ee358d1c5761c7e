// A word of symmetric memory that some kernel waits for, with all the writes that it gets in the run.
#pragma once

#include <map>

#include "tiles/peers/knowledge.h"

namespace tilestitch::tiles {

class SignalWord {
 public:
  // Before the replay, it is told of each write, and then sorts them.
  void expect(const PeerEvent& write, const Moment& moment, bool is_whole_word);
  void sort();

  void replay(const PeerEvent& write, const News& news);

  // Whether all the writes that a wait or a poll can have seen have been replayed.
  bool is_ready_for(const PeerEvent& wait) const { return replayed_ >= count_before(wait.number); }

  // How many of the first writes it needed. On a chip it may go on before the later ones. Zero if it needed
  // none that are new to it.
  size_t count_needed(const PeerEvent& wait, const Moment& own, const Knowledge& known, Budget& budget) const;
  void tell(size_t count, Knowledge& listener, Budget& budget);

 private:
  struct Write {
    uint64_t ticket;
    bool adds;
    uint32_t value;  // Unsigned, since a counter may wrap.
    News news;
    uint32_t after = 0;        // The word's value,
    uint32_t sum_of_lane = 0;  // and what its lane has added so far.
  };

  // What a waiter knows of the writes.
  struct Heard {
    size_t first_new, after_last;
    uint32_t sum;
  };

  size_t count_before(uint64_t ticket) const;
  template <class Knows>
  Heard heard(const Knows& knows) const;

  std::vector<Write> writes_;
  std::map<std::pair<int32_t, uint32_t>, std::vector<size_t>> writes_of_lane_;  // By rank and lane.
  bool has_known_values_ = true;
  bool only_adds_ = true;
  size_t replayed_ = 0;

  Knowledge joined_;  // Of the first writes, since most waits need more of them than the last one did.
  size_t joined_count_ = 0;
};

}  // namespace tilestitch::tiles
