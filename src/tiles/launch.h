// How a device runs kernels on simulated cores. Each thread owns the on-chip buffers of the cores it runs.
#pragma once

#include <memory>

#include <tilestitch/abi.h>

#include "base/chip.h"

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
};

// Whether the kernel in this dlopen handle has an instruction that waits for another core.
TILESTITCH_API bool may_wait(void* library);

// Runs one block of a call that has one core and never waits, on the caller's stack. It is on the path of
// every task, so it costs a few nanoseconds. Throws RunError.
TILESTITCH_API void run_block(const Call& call, int32_t block);

// A call whose cores may wait for each other. They run as fibres.
class TILESTITCH_API Launch {
 public:
  explicit Launch(const Call& call);
  ~Launch();

  // Starts blocks that nobody has started, and returns when those have ended and none is left. Any number of
  // threads may be in it at once, and one alone is enough. Throws RunError, for a deadlock too.
  void work();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tilestitch::tiles
