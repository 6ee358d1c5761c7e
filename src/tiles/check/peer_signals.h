// The signals of one core of a task that meets other ranks. What those do is not seen, so these rules judge
// by what this core does. They hold only for a word that no core of the task waits for.
#pragma once

#include <map>

#include "tiles/check/pipe_history.h"
#include "tiles/check/signals.h"

namespace tilestitch::tiles {

class PeerSignals {
 public:
  explicit PeerSignals(const PipeHistory& history) : history_(history) {}

  void reset(Signals& signals);

  // A dsb, before which these moves had ended.
  void fence(const VectorClock& ended) { fenced_ = ended; }

  // A TNOTIFY, before which these moves have ended. `line` is the address of the word's cache line.
  void notify(const Issue& issue, int64_t word, int64_t line, SignalUse use, const VectorClock& ended);
  void read(const Instruction& instruction, int64_t word) { words_.try_emplace(word, instruction); }

  // When the kernel ends, and all its uses of each line are known.
  void check_lines() const;

 private:
  struct Set {
    Issue issue;
    int64_t line;
  };

  void check_fence(const Issue& issue, int64_t word, const VectorClock& ended) const;
  std::optional<Instruction> other_user(int64_t word, const Set& set) const;

  const PipeHistory& history_;
  Signals* signals_ = nullptr;
  VectorClock fenced_;
  std::map<int64_t, Instruction> words_;  // The first to notify or to read each.
  std::map<int64_t, Set> sets_;           // The first of each word.
};

}  // namespace tilestitch::tiles
