#pragma once

#include <tilestitch/detail/abi.h>

namespace tilestitch::tiles {

class Hazards;
class NanLog;
class TaskCheck;
struct Tally;

// What a report says of a task.
struct TaskName {
  const char* kernel = nullptr;  // Null if the device does not know the task.
  uint64_t number = 0;
  const char* file = nullptr;  // Of the call.
  int32_t line = 0;
  uint32_t scope = 0;  // As in Hazard.
  uint16_t stack = 0;
};

// One call of a kernel. A core that takes no part has a null entry.
struct KernelCall {
  detail::KernelEntry cube = nullptr;
  detail::KernelEntry vector[2] = {};
  const uint64_t* arguments = nullptr;
  int32_t blocks = 1;
  TaskCheck* check = nullptr;  // Null unless the run is checked.
  Hazards* hazards = nullptr;  // If null, warnings go to standard error.
  TaskName task = {};
  const detail::Signature* signature = nullptr;  // Of `arguments`, if it is known.
  NanLog* nans = nullptr;                        // Null unless the run stops at a NaN.

  int cores() const { return (cube != nullptr) + (vector[0] != nullptr) + (vector[1] != nullptr); }

  // The kernel may take any small store for a signal. The checker and the estimate then need its blocks on
  // one thread.
  bool may_poll = false;

  // Something outside this call may set a signal, so a TWAIT is never part of a deadlock. That may be another
  // process, which also reads and writes the call's memory.
  bool outside_signals = false;
};

}  // namespace tilestitch::tiles
