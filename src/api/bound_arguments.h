// The arguments of one run, as the device will get them.
//
// Tile instructions move whole rows, so a tensor of another layout is run on a row-major copy. A copy would
// hide what is written through an argument that overlaps it, but only the program knows which it writes. So
// the run starts on separate copies. If the program asks for such an in-out, the run starts again with that
// in-out and all that it overlaps joined in one piece of memory.
#pragma once

#include <map>

#include "api/interface.h"
#include "device/backend.h"
#include "run/layout.h"

namespace tilestitch::api {

class BoundArguments {
 public:
  // Throws ArgumentError.
  BoundArguments(const std::vector<Argument>& arguments, const device::Backend& backend,
                 const Interface& interface);

  // In-outs that ran on a copy get it back, even if the run fails.
  run::RunResult run(device::LoadedProgram& program);
  Results collect(run::RunResult& run) const;

  device::RunRequest request;

 private:
  void bind(size_t index, const device::Backend& backend);
  void use_copy(size_t index, const Array& copy);
  void write_back(size_t index) const;
  run::Layout given(size_t index) const;
  bool are_separated(size_t a, size_t b) const;
  void mark_separated();
  void check_outputs_apart(const run::RunResult& result) const;
  void join(size_t in_out);
  void join_with_own_strides(const std::vector<size_t>& members, size_t in_out);

  const std::vector<Argument>& arguments_;
  const Interface& interface_;
  std::map<size_t, Array> copies_;  // The memory of each argument that does not run in place.
  std::vector<size_t> groups_;      // Equal for arguments that have been joined.
};

// The tensors get addresses that nothing may follow. Throws ArgumentError.
device::RunRequest outline_request(const std::vector<Argument>& arguments, const Interface& interface);

}  // namespace tilestitch::api
