// Runs a program to its end. This is all that a device calls.
#pragma once

#include <exception>

#include "base/runtime_depth.h"
#include "run/arguments.h"

namespace tilestitch::run {

class Inspector;

// How the program's own code is called. A device may override it, to catch faults there.
class Invoker {
 public:
  explicit Invoker(RuntimeDepth& depth) : depth(depth) {}
  virtual ~Invoker() = default;

  // Returns the error if the code crashed or was stopped, else null. Its exceptions pass through.
  virtual std::exception_ptr call(void (*code)(void*), void* argument) {
    code(argument);
    return nullptr;
  }

  RuntimeDepth& depth;  // Of the thread that runs the program.
  // A program that calls from below this address is refused: a fault within the runtime could not be caught.
  uintptr_t stack_floor = 0;
};

struct Options {
  bool deterministic = false;
  Observers observers;
  Invoker* invoker = nullptr;
  Inspector* inspector = nullptr;  // With one, no graph is recorded or played.
  bool outlines = false;           // No task runs, and no tensor is touched: the result is only its outline.
  const ranks::Place* group = nullptr;     // The same ranks and routes in each run that has one.
  ranks::WindowSource* windows = nullptr;  // With a group.
};

struct RunResult {
  static constexpr size_t kNew = SIZE_MAX;

  struct Tensor {
    std::string name;
    Element element;
    Region region;
    size_t binding;  // The argument that holds it. Otherwise kNew, and the caller now owns its memory,
                     // which has output_bytes(region) bytes and came from the device's Memory.
  };

  struct Outline {
    std::vector<Tensor> tensors;  // They have no memory.
    std::vector<std::string> used_arguments;
    bool is_whole = true;  // Otherwise the program was stopped where it wanted the value of a tensor.
  };

  std::vector<Tensor> tensors;  // In the order declared.
  Outline outline;
  uint64_t tasks = 0;
  uint64_t edges = 0;
  uint64_t reused = 0;
  bool replayed = false;
  int64_t untimed_nanos = 0;  // What the device then spent on the trace.
};

size_t output_bytes(const Region& region);

// Returns, or throws ArgumentError, RunError or Restart, only once no task is running. The runtime is fit for
// another run either way.
RunResult execute(Runtime& runtime, Program& program, const std::vector<Binding>& bindings,
                  const Options& options);

}  // namespace tilestitch::run
