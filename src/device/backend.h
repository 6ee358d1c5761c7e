// What Device and Program need of a device.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <tilestitch/tilestitch.h>

#include "base/fork.h"
#include "device/chips.h"
#include "device/estimate.h"
#include "device/hazard.h"
#include "run/inspector.h"
#include "run/run.h"
#include "run/trace.h"

namespace tilestitch::device {

struct RunRequest {
  std::vector<run::Binding> bindings;
  run::RunTrace* trace = nullptr;  // If set, it is filled, even when the run fails.
  const std::atomic<bool>* interrupted = nullptr;
  std::vector<Hazard>* hazards = nullptr;  // Gets the run's, even when it fails.
  bool keeps_going = false;                // Past the errors that a check finds.
  run::Inspection inspection;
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

  // Sorted: all that the program can ask for, if its binary says.
  std::optional<std::vector<std::string>> argument_names;
};

using detail::Backend;

using Turn = std::unique_lock<std::timed_mutex>;

// The holder may be a run that never ends, so the wait can be interrupted. Throws RunError then.
template <class Predicate>
Turn wait_for_turn(std::timed_mutex& mutex, const Predicate& is_interrupted) {
  Turn turn(mutex, std::try_to_lock);
  // The system clock, because ThreadSanitizer does not know the call that waits on the steady one.
  while (!turn && !turn.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20))) {
    if (is_interrupted()) throw RunError("the wait for the device was interrupted", ErrorCode::Interrupted);
  }
  return turn;
}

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

  // Called without the turn, so that others may run while this compiles.
  virtual std::unique_ptr<device::LoadedProgram> load(const std::filesystem::path& folder,
                                                      const LoadOptions& options) = 0;

  // Called with the turn held. The pointer is the device's address, and may be dropped on any thread.
  virtual std::shared_ptr<void> allocate(size_t bytes) = 0;
  virtual void upload(void* address, const void* data, size_t bytes) = 0;
  virtual void download(const void* address, void* data, size_t bytes) = 0;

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

  device::Turn take_turn(const Interrupter* interrupter = nullptr) {
    check_process();
    return device::wait_for_turn(turn_, [=] { return interrupter != nullptr && interrupter->interrupted(); });
  }

  // Set as the device is opened.
  bool checks = false;
  bool keeps_going = false;
  bool stops_at_nan = false;
  // Of an NPU: the CPU device that checks, estimates or follows a NaN for it, in its turn.
  std::unique_ptr<Backend> rehearsal;

 private:
  std::timed_mutex turn_;
  const unsigned generation_ = fork_generation();
};

}  // namespace tilestitch::detail
