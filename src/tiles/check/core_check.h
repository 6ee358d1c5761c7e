// The checks on one core. It hears of all that the kernel does, keeps the clocks and the flags, and passes
// each access on to the check of its memory.
#pragma once

#include <csetjmp>
#include <exception>

#include "tiles/check/buffer_check.h"
#include "tiles/check/global_check.h"

namespace tilestitch::tiles {

class CoreCheck final : public Checker {
 public:
  // Runs the kernel of the core's call, and checks what it does and what it leaves unfinished. `cluster` is
  // null if the core runs alone.
  void run(detail::KernelEntry entry, ClusterCheck* cluster);

  // Call it before another core runs, which could overwrite what this one has just stored.
  void end_turn();

  // For flags between cores, as in PipeClocks.
  BlockClocks publish(pipe_t pipe);
  void learn(pipe_t pipe, const BlockClocks& clocks);

  void begin(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
             Variant variant) override;
  void issue(const Instruction& instruction, pipe_t pipe) override;
  void sync_within(pipe_t from, pipe_t to, SyncPlace place) override;
  void access_tile(const TileAccess& access) override;
  bool is_written(const TileAccess& access) override;
  void access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) override;
  void assign(const Instruction& instruction, const TileView& tile, int64_t offset) override;
  void expose(const TileView& tile) override;
  void discard(TileType location, int64_t offset, int64_t bytes) override;
  bool is_local(const void* address) const override;
  void access_remote(const Matrix& matrix, int rows, int cols, GlobalUse use) override;
  void start_copy(const AsyncCopy& copy) override;
  void await_copies(const CopyEvent& event) override;
  bool sees_plain_code() const override { return task_->sees_plain_code; }
  void access_plainly(const volatile void* address, int64_t bytes, PlainUse use,
                      const void* code) noexcept override;
  void flush(CallSite site, const volatile void* address, bool everything) override;
  void fence() override;
  void raise_flag(CallSite site, pipe_t from, pipe_t to, int id) override;
  void await_flag(CallSite site, pipe_t from, pipe_t to, int id) override;
  void hand_over(pipe_t from, pipe_t to) override;
  void send_signal(const Instruction& instruction, const void* word, int bytes, SignalUse use,
                   std::optional<Change> change) override;
  void read_signal(const Instruction& instruction, const void* word, int bytes) override;
  void take_signal(const Instruction& instruction, const void* word, int bytes,
                   std::optional<Condition> awaited) override;

 private:
  struct Flag {
    pipe_t from, to;
    int id;
    CallSite site;
    VectorClock clock;
  };

  struct InnerSync {
    pipe_t from, to;
    SyncPlace place;
  };

  [[nodiscard]] DepthScope enter();
  void start(ClusterCheck* cluster);
  void finish();
  void end_instruction();
  void settle();
  void access_by_engine(const AsyncCopy& copy);
  void check_plainly(const Span& span, PlainUse use, const void* code, std::optional<TileType> location);
  std::vector<Flag>::iterator find_flag(pipe_t from, pipe_t to, int id);
  void report_left_set(const Flag& flag);

  const TaskCheck::State* task_ = nullptr;
  Core* core_ = nullptr;
  RuntimeDepth* depth_ = nullptr;
  int64_t deepest_frame_ = 0;
  PipeClocks clocks_;
  BufferCheck buffers_{clocks_};
  GlobalCheck global_{clocks_};

  Issue issue_{};
  std::vector<InnerSync> inner_syncs_;  // Of that instruction, and not yet in the clocks.
  std::vector<Flag> flags_;             // Set and not yet waited for.
  std::vector<Span> spans_;

  // The compiler takes the calls that report plain accesses never to throw, so an error jumps back to run().
  int64_t stack_top_ = 0;
  std::jmp_buf way_out_;
  std::exception_ptr error_;
};

}  // namespace tilestitch::tiles
