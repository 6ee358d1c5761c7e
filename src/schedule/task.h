// Kernels and tasks, as a device sees them.
#pragma once

#include <string>

#include <tilestitch/detail/program_abi.h>
#include <tilestitch/stitch.h>

#include "schedule/origins.h"
#include "schedule/scratch_block.h"

namespace tilestitch::detail {

struct KernelHandle {
  std::string name;
  Signature signature;
  // Where the code starts for a cluster's cube core and its two vector cores; 0 if the core takes no part.
  // A kernel with one vector entry may run on either vector core.
  uint64_t cube = 0;
  uint64_t vector[2] = {};
  bool may_wait = false;                 // For another core.
  bool may_poll = false;                 // Global memory, for what another core writes.
  bool moves_tiles = false;              // To or from a tensor, whose rows must then be contiguous.
  bool is_exchange = false;              // A send, a receive or a collective, which has no code.
  schedule::Origins* origins = nullptr;  // Its program's.
};

}  // namespace tilestitch::detail

namespace tilestitch::schedule {

using detail::Site;
using stitch::Node;
using Kernel = detail::KernelHandle;

// What few tasks have.
struct TaskExtras {
  ScratchBlock* releases = nullptr;  // Returns when the task ends.
  void* attachment = nullptr;        // An observer's.
  bool meets_peers = false;          // As in Submission.
  bool has_condition = false;
  detail::Condition condition{};
};

// Written by the submitter, and constant from when it is published until it has ended.
struct Task {
  const Kernel* kernel;   // Null for a node that does no work.
  const uint64_t* words;  // The arguments. The predecessors' numbers lie just before them.
  const TaskExtras* extras;
  const char* file;
  uint64_t number;  // Among the run's kernel calls.
  int32_t line;
  uint32_t predecessor_count;
  uint32_t word_count;
  int32_t blocks;
  bool together;         // All blocks must have a core at once.
  bool blocks_in_order;  // Each block must end before the next starts.
  StackId stack;
  ScopeId scope;

  const Node* predecessors() const { return words - predecessor_count; }
};

// "kernel 'add' (task 3, called at program.cpp:12 from program.cpp:40, in 'layer 3')"
std::string describe(const Task& task);
// "program.cpp:12"
std::string describe(Site site);

inline constexpr const char* kStackOverflowText =
    "overflowed its stack; look for endless recursion or a large local array";

// Within a handler: "threw an exception: ...".
std::string describe_current_exception();

// Such a task always has extras, which spares the others a look at their kernels.
inline bool is_exchange(const Task& task) {
  return task.extras != nullptr && task.kernel != nullptr && task.kernel->is_exchange;
}

inline bool meets_peers(const Task& task) {
  return task.extras != nullptr && task.extras->meets_peers;
}

// Whether its condition, if it has one, holds now.
bool should_run(const Task& task);

// For a task that has ended.
inline void return_scratch(const Task& task) {
  if (task.extras != nullptr && task.extras->releases != nullptr) task.extras->releases->give_back();
}

}  // namespace tilestitch::schedule
