// What a device tells the checker, which reports what is silent on hardware.
//
// What it finds goes to the call's Hazards, which may make it a RunError from run_block or Launch::work.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <tilestitch/detail/abi.h>

#include "device/chips.h"

namespace tilestitch::tiles {

class PeerLog;

// A tensor that a task was given.
struct CheckedView {
  std::string name;  // For messages, such as "argument 2".
  detail::Role role;
  int element_bytes;
  const void* data;

  // The start of the tensor that it is a view of, which on a device begins a cache line. If null, cache lines
  // and scratch are not checked.
  const void* origin;

  int rank;
  int64_t shape[kMaxRank];
  int64_t stride[kMaxRank];  // In elements.

  int64_t tensor_bytes = 0;  // From `origin`.
  bool needs_dcci = false;   // A shared cache line counts only if the kernel calls dcci on it.
  bool is_symmetric = false;
  int64_t place = 0;   // Of a symmetric tensor's origin, as a PeerLog gives it.
  bool is_own = true;  // Not another rank's copy.
};

// Where a task notes its use of symmetric memory. There is no log unless the run has other ranks.
struct PeerStrand {
  PeerLog* log = nullptr;
  uint32_t number = 0;
};

// What the tasks of one run share. Any thread may use it.
class TILESTITCH_API RunCheck {
 public:
  // `ordered` says whether the earlier task must end before the later begins. It is asked only about tasks
  // that have begun, on any thread, and only when one of them writes back a cache line that the other writes.
  explicit RunCheck(std::function<bool(uint64_t earlier, uint64_t later)> ordered);
  ~RunCheck();

  // Call it for each tensor before any task can use it. Bytes without values are filled with a NaN that no
  // computation gives, so that a load can tell whether anything has written them, even the program.
  void allocated(void* data, size_t bytes, bool has_values);

  struct State;

 private:
  friend class TaskCheck;
  std::unique_ptr<State> state_;
};

// One task. Make it after the tensors that it uses. Its blocks share it.
class TILESTITCH_API TaskCheck {
 public:
  // `sees_plain_code` says whether the kernel was compiled to report its own loads and stores.
  TaskCheck(RunCheck& run, ChipId chip, std::vector<CheckedView> views, bool sees_plain_code = false,
            PeerStrand peers = {});
  ~TaskCheck();

  // For a task that runs no kernel, and reads and writes its views in full. Call it as the task begins. False
  // if it reads scratch that nothing has written.
  bool use_whole_views() const;

  class State;
  const State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tilestitch::tiles
