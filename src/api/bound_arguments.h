// The arguments of one run, as the device will get them.
//
// Tile instructions move whole rows, so a tensor of another layout is run on a row-major copy. A copy would
// hide what is written through an argument that overlaps it, but only the program knows which it writes. So
// the run starts on copies, and starts again without one if the program asks for such an in-out.
#pragma once

#include "device/backend.h"

namespace tilestitch::api {

class BoundArguments {
 public:
  // Throws ArgumentError.
  BoundArguments(const std::vector<Argument>& arguments, const device::Backend& backend);

  run::RunResult run(device::LoadedProgram& program);
  // Also writes back the in-outs that were run on a copy.
  Results collect(run::RunResult& run) const;

  device::RunRequest request;

 private:
  void bind(const Argument& argument, const device::Backend& backend);
  bool overlap(size_t a, size_t b) const;
  bool is_copied(size_t index) const;
  void mark_separated();
  bool rejoin(std::string_view refusal);

  const std::vector<Argument>& arguments_;
  std::vector<Array> copies_;
};

}  // namespace tilestitch::api
