// Runs a program to its end. This is all that a device calls.
#pragma once

#include <functional>

#include "run/arguments.h"

namespace tilestitch::run {

struct Options {
  bool deterministic = false;
  Observers observers;
  // A program that calls from below this address is refused: a fault within the runtime could not be caught.
  uintptr_t stack_floor = 0;
  // If set, it is given the program's own code to call. A device uses it to catch faults there.
  std::function<void(const std::function<void()>&)> guard;
};

struct RunResult {
  static constexpr size_t kNew = SIZE_MAX;

  struct Tensor {
    std::string name;
    Element element;
    Region region;
    size_t binding;  // For an in-out, the argument that it is. For an output kNew, and the caller now owns
                     // its memory, which has output_bytes(region) bytes and came from the device's Memory.
  };

  std::vector<Tensor> tensors;  // In the order declared.
  uint64_t tasks = 0;
  uint64_t edges = 0;
  bool replayed = false;
};

size_t output_bytes(const Region& region);

// Returns, or throws ArgumentError, RunError or Restart, only once no task is running. The runtime is fit for
// another run either way.
RunResult execute(Runtime& runtime, Program& program, const std::vector<Binding>& bindings,
                  const Options& options);

}  // namespace tilestitch::run
