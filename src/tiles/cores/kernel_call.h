#pragma once

#include <tilestitch/detail/abi.h>

namespace tilestitch::tiles {

class TaskCheck;
class Warnings;

// One call of a kernel. A core that takes no part has a null entry.
struct KernelCall {
  detail::KernelEntry cube = nullptr;
  detail::KernelEntry vector[2] = {};
  const uint64_t* arguments = nullptr;
  int32_t blocks = 1;
  TaskCheck* check = nullptr;    // Null unless the run is checked.
  Warnings* warnings = nullptr;  // If null, they go to standard error.

  // The rest matters only to a Launch.

  // Something outside this call may set a signal, so a TWAIT is never part of a deadlock.
  bool outside_signals = false;

  // Called when no core can run and one waits for something outside. It should sleep until that may have
  // happened. Without it, the thread sleeps for up to a millisecond at a time.
  void (*idle)(void* context) = nullptr;
  void* idle_context = nullptr;
};

}  // namespace tilestitch::tiles
