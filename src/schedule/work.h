// What the scheduler hands to a core.
#pragma once

#include "schedule/task.h"

namespace tilestitch::schedule {

// Blocks of one task. When a core has taken it, they are to be run in order.
struct Work {
  const Task* task;
  Node node;
  int32_t first_block;
  int32_t end_block;

  int32_t blocks() const { return end_block - first_block; }
};

// Consecutive tasks that one core runs in written order. Since nothing else is under way, they need no links.
struct Stretch {
  const Task* tasks = nullptr;
  Node first = 0;
  size_t count = 0;

  Work work(size_t index) const { return {&tasks[index], first + index, 0, tasks[index].blocks}; }
};

}  // namespace tilestitch::schedule
