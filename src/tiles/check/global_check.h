// One core's use of global memory: by instructions, by plain C++, and for signals.
#pragma once

#include "tiles/check/peer_signals.h"
#include "tiles/check/pending_copies.h"
#include "tiles/check/pipe_history.h"
#include "tiles/check/scalar_cache.h"

namespace tilestitch::tiles {

class GlobalCheck {
 public:
  explicit GlobalCheck(PipeClocks& clocks) : clocks_(clocks), recorder_(clocks), cache_(clocks, recorder_) {}

  void reset(const TaskCheck::State& task, const Core& core);

  void access(const Issue& issue, const Span& span, GlobalUse use);

  // Of memory that is no tensor of the task's. Only this core's own pipes are compared.
  void access_remote(const Issue& issue, const Span& span, GlobalUse use);

  PendingCopies& copies() { return copies_; }
  void fence() { peers_.fence(clocks_.known(PIPE_S)); }

  // Whether the last plain access from this code shows that this one needs no check.
  bool is_exempt(int64_t address, int64_t bytes, const void* code) const {
    const PlainRun& run = runs_[slot_of(code)];
    return run.code == code && run.is_exempt && address >= run.begin && address + bytes <= run.end;
  }
  void access_plainly(const Span& span, PlainUse use, const void* code);
  void flush(const Instruction& dcci, int64_t address, bool everything);

  void send_signal(const Instruction& instruction, const Span& word, SignalUse use,
                   std::optional<Change> change);
  void read_signal(const Instruction& instruction, const Span& word);
  void take_signal(const Instruction& instruction, const Span& word, std::optional<Condition> awaited);

  // A store is compared with those of other cores once it has been made. So call the first at whatever
  // follows an instruction, and the second too before the clocks change or another core runs.
  void end_instruction();
  void end_plain_runs();

  // The core is about to signal others.
  void publish() { cache_.publish(); }
  void learn(pipe_t pipe, const BlockClocks& clocks);

  void finish();

 private:
  using View = TaskCheck::State::View;

  // The plain accesses of a loop count as one, as long as they follow a regular pattern.
  struct PlainRun {
    const void* code = nullptr;
    const View* view = nullptr;  // Null for memory that is no tensor's.
    int64_t begin = 0, end = 0;  // What the same code may use without asking again.
    bool is_exempt = false;
    bool is_open = false;
    GlobalAccess access = {};
    bool polls_peers = false;
    uint64_t ticket = 0;  // Of a write to symmetric memory.
  };

  struct Unshared : GlobalAccess {
    const View* view;
  };

  static constexpr int kRunBits = 4;
  static constexpr size_t kRuns = size_t{1} << kRunBits;
  static size_t slot_of(const void* code) {
    return reinterpret_cast<uintptr_t>(code) * 0x9e3779b97f4a7c15 >> (64 - kRunBits);
  }

  void admit_plainly(PlainRun& run, const Instruction& instruction, const Span& span, GlobalUse use,
                     const void* code);
  void check_other_pipes(const PipeHistory::Access& access) const;
  void note_move(const Issue& issue, const Span& span, GlobalUse use);
  void note_overtaken(const Issue& signal, int64_t word);
  void hear_from_cores(const Instruction& instruction, const Span& word, std::optional<Condition> awaited);
  void close(PlainRun& run);
  void record(const PlainRun& run);
  void share(const GlobalAccess& access, const View& view);
  void claim_ragged_lines(const GlobalAccess& access, const View& view) const;

  PipeClocks& clocks_;
  const TaskCheck::State* task_ = nullptr;
  bool is_shared_ = false;  // The task has other cores.
  bool may_poll_ = false;   // So any small store may be a signal.
  bool meets_peers_ = false;
  bool may_poll_peers_ = false;

  PipeHistory history_;
  PendingCopies copies_;
  PeerSignals peers_{history_};
  PeerRecorder recorder_;
  ScalarCache cache_;
  std::vector<Unshared> unshared_;  // Of the last instruction.

  PlainRun runs_[kRuns];
  bool has_runs_ = false, has_open_runs_ = false;

  // A core that has called dcci may be polling, and a poll races with the store that it waits for.
  bool has_flushed_ = false;
  int64_t last_flushed_ = 0;
  std::optional<GlobalAccess> poll_;  // It counts once it has been made.
};

}  // namespace tilestitch::tiles
