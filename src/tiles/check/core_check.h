// The checks on one core: races between its pipes, its flags, and its buffers.
//
// Instructions run here one at a time, but on the device each pipe runs by itself. So each pipe has a clock
// of what it knows to have ended, which flags and barriers advance. Two accesses race if they overlap, one
// writes, and the later one's pipe does not know that the earlier has ended.
#pragma once

#include <unordered_map>

#include "tiles/check/task_check.h"

namespace tilestitch::tiles {

class CoreCheck final : public CoreMonitor {
 public:
  // Runs a kernel on this core, and checks what it does and what it leaves unfinished. `neighbours` is null
  // if the block has no other core.
  void run(const TaskCheck& task, detail::KernelEntry entry, const uint64_t* arguments,
           CoreRaces* neighbours);

  // Call it before another core runs, which could overwrite what the last instruction stored.
  void share_accesses();

  void issue(const Instruction& instruction, pipe_t pipe) override;
  void sync_within(pipe_t from, pipe_t to, SyncPlace place) override;
  void access_tile(const TileAccess& access) override;
  bool is_written(const TileAccess& access) override;
  void access_global(const Matrix& matrix, Type type, int rows, int cols, GlobalUse use) override;
  void assign(const Instruction& instruction, TileType location, int64_t offset) override;
  void expose(const TileView& tile) override;
  void discard(TileType location, int64_t offset, int64_t bytes) override;
  void write_unchecked(const GlobalView& view) override;
  void flush(CallSite site, const volatile void* address) override;
  void raise_flag(CallSite site, pipe_t from, pipe_t to, int id) override;
  void await_flag(CallSite site, pipe_t from, pipe_t to, int id) override;
  void sync_with_outside() override;
  VectorClock after(pipe_t pipe) override;
  void wait(pipe_t pipe, const VectorClock& clock) override;

 private:
  static constexpr int kPipes = PIPE_ALL;
  static constexpr int kGlobal = kLocations;  // The index of global memory, after the buffers.

  struct PastAccess {
    Span span;
    uint32_t number;  // Of the instruction, on its pipe.
    Instruction instruction;
  };

  // The reads, or the writes, of one pipe in one memory, oldest first. Of equal spans only the last counts.
  struct PipeHistory {
    std::vector<PastAccess> accesses;
    size_t compacted = 0;

    void add(const PastAccess& access);
  };

  struct Flag {
    pipe_t from, to;
    int id;
    CallSite site;
    VectorClock clock;
  };

  struct InnerSync;

  struct Clocks {
    VectorClock known[kPipes];
    uint32_t issued[kPipes] = {};
    uint32_t scalar_published = 0;  // The last scalar instruction that a flag's clock includes.
  };

  uint32_t& own(VectorClock& clock, int pipe) const {
    return clock.ended[VectorClock::index(core_->subcore(), pipe)];
  }
  void begin(const TaskCheck& task, CoreRaces* neighbours);
  void finish();
  void apply(const InnerSync& sync);
  void find_spans(const TileAccess& access, Core& owner);
  void record(int memory, const Span& span, bool writes);
  ByteSet& written(const Core& owner, TileType location);
  void check_placement(Core& owner, const TileView& tile, const Span& span) const;
  [[noreturn]] void report_race(int memory, const Span& span, bool writes, int pipe,
                                const PastAccess& earlier, bool earlier_writes) const;

  const TaskCheck::State* task_ = nullptr;
  Core* core_ = nullptr;
  CoreRaces* neighbours_ = nullptr;
  Instruction instruction_{};
  pipe_t pipe_ = PIPE_S;

  Clocks clocks_;
  struct InnerSync {
    pipe_t from, to;
    SyncPlace place;
  };
  std::vector<InnerSync> inner_syncs_;  // Of the last instruction, and not yet in the clocks.
  std::vector<Flag> flags_;  // Set and not yet waited for.
  PipeHistory histories_[kGlobal + 1][kPipes][2];
  ByteSet written_[kLocations];
  std::unordered_map<int64_t, CallSite> assignments_;  // By location and offset.
  std::string inputs_;
  std::vector<Span> spans_;
  std::vector<GlobalAccess> unshared_;  // Of the last instruction.
};

}  // namespace tilestitch::tiles
