// How a device runs kernels on simulated cores. Each thread owns the on-chip buffers of the cores it runs.
#pragma once

#include <memory>

#include <tilestitch/detail/abi.h>

#include "base/core_kind.h"
#include "device/chips.h"

namespace tilestitch::tiles {

class TaskCheck;

// One call of a kernel. A core that takes no part has a null entry.
struct Call {
  ChipId chip = ChipId::A2A3;
  detail::KernelEntry cube = nullptr;
  detail::KernelEntry vector[2] = {};
  const uint64_t* arguments = nullptr;
  int32_t blocks = 1;
  TaskCheck* check = nullptr;  // Null unless the run is checked.

  // The rest matters only to a Launch.

  // Something outside this call may set a signal, so a TWAIT is never part of a deadlock.
  bool outside_signals = false;

  // Called when no core can run and one waits for something outside. It should sleep until that may have
  // happened. Without it, the thread sleeps for up to a millisecond at a time.
  void (*idle)(void* context) = nullptr;
  void* idle_context = nullptr;
};

// Whether the kernel in this dlopen handle has an instruction that waits for another core.
TILESTITCH_API bool may_wait(void* library);

// Runs one block of a call that has one core and never waits, on the caller's stack. It is on the path of
// every task, so it costs a few nanoseconds. Throws RunError.
TILESTITCH_API void run_block(const Call& call, int32_t block);

// A call whose cores may wait for each other. They run as fibres, and the cores of a block share a thread.
// A thread keeps up to 128 unfinished blocks.
class TILESTITCH_API Launch {
 public:
  explicit Launch(const Call& call);
  ~Launch();

  // Starts blocks that nobody has started, and returns when those have ended and none is left. Any number of
  // threads may be in it at once, and one alone is enough. Throws RunError, for a deadlock too, or what a
  // core threw. The other threads then return early, without throwing.
  void work();

  struct State;

 private:
  std::unique_ptr<State> state_;
};

// Call it on a thread that has jumped out of run_block or Launch::work, while the Launch still exists. It
// drops the thread's fibres, fails their Launch, and releases the locks of an atomic store.
TILESTITCH_API void abandon_cores();

// The vector instruction set in use, such as "AVX2".
TILESTITCH_API const char* instruction_set();

// The rest is for code that stays on a core of a Launch and calls one kernel after another.

struct CoreIdentity {
  CoreKind kind;  // Cube or Vector.
  int32_t lane;
  int32_t block;
};

TILESTITCH_API CoreIdentity current_core();

// Lets the other cores run until `ready`, which something outside the Launch makes true.
TILESTITCH_API void wait_until(bool (*ready)(const void* context), const void* context);

// Bracket each kernel. With a check, end_task throws RunError for what the kernel left unfinished.
TILESTITCH_API void begin_task(TaskCheck* check = nullptr);
TILESTITCH_API void end_task();

}  // namespace tilestitch::tiles
