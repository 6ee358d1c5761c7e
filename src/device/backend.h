// What Device and Program need of a device.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <tilestitch/tilestitch.h>

#include "base/fork.h"
#include "base/worker.h"
#include "device/chips.h"
#include "device/estimate.h"
#include "device/hazard.h"
#include "device/turn.h"
#include "ranks/seat.h"
#include "run/inspector.h"
#include "run/run.h"
#include "run/trace.h"

namespace tilestitch::compile {
struct FolderBinaries;
struct Source;
}  // namespace tilestitch::compile

namespace tilestitch::device {

struct RunRequest {
  std::vector<run::Binding> bindings;
  run::RunTrace* trace = nullptr;  // If set, it is filled, even when the run fails.
  const std::atomic<bool>* interrupted = nullptr;
  std::vector<Hazard>* hazards = nullptr;  // Gets the run's, even when it fails.
  bool keeps_going = false;                // Past the errors that a check finds.
  run::Inspection inspection;
  bool is_of_group = false;                     // All ranks make it together.
  bool outlines = false;                        // As in run::Options.
  std::vector<run::TaskDump>* dumps = nullptr;  // Gets those of the inspection, even when the run fails.
  Estimate* estimate = nullptr;                 // A device that estimates fills it, unless the run fails.

  // Before the program is run again.
  void forget_attempt() const {
    if (trace != nullptr) trace->clear();
    if (dumps != nullptr) dumps->clear();
  }
};

class LoadedProgram {
 public:
  virtual ~LoadedProgram() = default;

  // Called with the device's turn held. In-outs are updated where they are, and outputs come back in memory
  // from HostMemory.
  virtual run::RunResult run(const RunRequest& request) = 0;
};

// The caller's stream, which is held up from where the run was started on it until this is destroyed.
class StreamHold {
 public:
  virtual ~StreamHold() = default;

  // For what was on the stream before. Throws RunError.
  virtual void await_earlier_work(const Interrupter* interrupter) const = 0;
};

using detail::Backend;

// One name of each chip, for a message: list_chips(&Chip::name, " or ").
inline std::string list_chips(const char* Chip::*name, const char* separator) {
  std::string list;
  for (const Chip& chip : kChips) list.append(list.empty() ? "" : separator).append(chip.*name);
  return list;
}

// "a5:1" is {A5, false, 1}.
struct DeviceName {
  ChipId chip;
  bool is_cpu;
  int id;
};

// Throws ArgumentError.
DeviceName parse_device_name(std::string_view name);

}  // namespace tilestitch::device

namespace tilestitch::detail {

// In this namespace because public classes point to it. It outlives its programs and tensors.
class Backend {
 public:
  virtual ~Backend() = default;

  // Any thread may call these at any time, so others may run while they compile or copy.
  virtual compile::FolderBinaries build(const compile::Source& source, const BuildOptions& options) = 0;
  virtual std::unique_ptr<device::LoadedProgram> load(compile::FolderBinaries binaries, bool replay) = 0;
  // The pointer is the device's address, and may be dropped on any thread.
  virtual std::shared_ptr<void> allocate(size_t bytes) = 0;
  // The layouts have one shape. What lies between the elements of `to` is not written.
  virtual void upload(const run::Layout& from, const run::Layout& to) = 0;
  virtual void download(const run::Layout& from, const run::Layout& to) = 0;
  // It must not outlive the device.
  virtual std::unique_ptr<ranks::Window> make_window(uint64_t bytes) = 0;

  // Null if there is nothing to hold. Throws ArgumentError or RunError.
  virtual std::unique_ptr<device::StreamHold> hold_stream(void* stream) = 0;

  // RunRequest::interrupted has just been set. Called from any thread or a signal handler.
  virtual void interrupt() noexcept {
    if (rehearsal) rehearsal->interrupt();
  }

  // Throws RunError in a forked child, where the device's threads are gone and its locks may be held.
  void check_process() const {
    if (!is_inherited()) return;
    throw RunError("this device was opened before the process forked; open a new Device in the child",
                   ErrorCode::Forked);
  }
  bool is_inherited() const { return generation_ != fork_generation(); }

  device::TurnQueue& turns() {
    check_process();
    return turns_;
  }

  // Under it, runs get the same order in the queue, in the callers' streams and for the worker.
  std::unique_lock<std::mutex> lock_starting() {
    check_process();
    return std::unique_lock(starting_);
  }

  // Performs the runs that are started.
  Worker worker;

  // Set as the device is opened.
  device::DeviceName name{};
  bool is_emulated = false;
  std::string special_build;  // An option for which binaries are compiled differently, if there is one.
  bool checks = false;
  bool keeps_going = false;
  bool stops_at_nan = false;
  // Of an NPU: the CPU device that checks, estimates or follows a NaN for it, in its turn.
  std::unique_ptr<Backend> rehearsal;
  // Both are null unless there are other ranks. A rehearsal has only a seat.
  std::shared_ptr<ranks::Membership> membership;
  std::unique_ptr<ranks::Seat> seat;

 private:
  device::TurnQueue turns_;
  std::mutex starting_;
  const unsigned generation_ = fork_generation();
};

}  // namespace tilestitch::detail
