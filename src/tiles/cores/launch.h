// How a device runs kernels on simulated cores. Each thread owns the on-chip buffers of the cores it runs.
#pragma once

#include <functional>
#include <memory>

#include "base/runtime_depth.h"
#include "tiles/cores/kernel_call.h"

namespace tilestitch::tiles {

// Makes the thread's own state, which the C library would otherwise do later and abort if memory were short.
// The depth is 1, and must be 0 around run_block.
TILESTITCH_API RuntimeDepth& prepare_thread();

// Runs one block of a call that has one core and never waits, on the caller's stack. It is on the path of
// every task, so it costs a few nanoseconds. Throws RunError. The thread's tally, if it is given, gets the
// block's time on the chip.
TILESTITCH_API void run_block(const KernelCall& call, int32_t block, Tally* tally = nullptr);

// A call whose cores may wait for each other. They run as fibres, and the cores of a block share a thread.
// A thread keeps up to 128 unfinished blocks.
class TILESTITCH_API Launch {
 public:
  // Called when each of the thread's cores waits, and one for something outside, or when they only poll. It
  // should sleep until something may have happened, unless they have run since the last call. It may throw.
  using Idle = std::function<void(bool have_run)>;

  explicit Launch(const KernelCall& call);
  ~Launch();

  // Starts blocks that nobody has started, and returns when those have ended and none is left. Any number of
  // threads may be in it at once, and one alone is enough. Throws RunError, for a deadlock too, or what a
  // core threw. The other threads then return early, without throwing. With no `idle`, a thread sleeps for up
  // to a millisecond at a time.
  void work(Tally* tally = nullptr, const Idle& idle = {});

  struct State;

 private:
  std::unique_ptr<State> state_;
};

// Call it just before a jump out of a kernel. Safe in a signal handler.
TILESTITCH_API void before_jump();

// Call it on a thread that has jumped out of run_block or Launch::work, while the Launch still exists. It
// drops the thread's fibres, fails their Launch, and releases the locks of an atomic store.
TILESTITCH_API void abandon_cores();

}  // namespace tilestitch::tiles
