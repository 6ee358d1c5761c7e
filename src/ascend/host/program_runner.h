// Runs programs on one device: launches the AICores and the AICPU, then grants memory until the run ends.
#pragma once

#include <list>
#include <map>
#include <optional>

#include "ascend/host/aicore_executor.h"
#include "ascend/host/loader.h"
#include "ascend/host/toolchain.h"
#include "ascend/messages.h"
#include "device/backend.h"
#include "run/trace.h"
#include "tiles/cores/hazards.h"

namespace tilestitch::ascend {

// The id of an object that the AICPU runtime keeps. Once this is destroyed, the device's next run frees that.
class RuntimeId {
 public:
  explicit RuntimeId(Npu& npu);
  RuntimeId(const RuntimeId&) = delete;
  RuntimeId& operator=(const RuntimeId&) = delete;
  ~RuntimeId();

  uint64_t value() const { return value_.front(); }

 private:
  Npu& npu_;
  std::list<uint64_t> value_;  // One node, so that the destructor hands it over without allocating.
};

// A program's kernels and library, in device memory.
class DeviceProgram {
 public:
  DeviceProgram(Npu& npu, const compile::FolderBinaries& binaries, bool replay);

  uint64_t code_address() const { return code_.address(); }

 private:
  friend class ProgramRunner;

  RuntimeId id_;
  DeviceBuffer code_;
  DeviceBuffer image_;
};

// For one thread at a time, which has entered the device. ProgramRunners of the same device take turns.
class ProgramRunner {
 public:
  ProgramRunner(Npu& npu, LaunchPath path, const DeviceRuntime& built);

  uint32_t clusters() const { return npu_.executor->clusters(); }

  // Of `settings`, the caller fills in the timeout and the order. The bindings, with device addresses, stand
  // in for the request's. `hazards` may be null, and so is `seat` for a run that is alone. Outputs stay in
  // place until the next run.
  run::RunResult run(const DeviceProgram& program, RunSettings settings, std::vector<run::Binding> bindings,
                     const device::RunRequest& wanted, tiles::Hazards* hazards, ranks::Seat* seat);

 private:
  void renew_aicore_stream();
  void launch_runtime(AicpuRequest& request);
  void wait_for_aicpu(const std::atomic<bool>* interrupted, ranks::Seat* seat);
  uint64_t read_word(size_t offset) const;  // Of the board.
  void grant_memory(ranks::Seat* seat);
  uint64_t grant_chunk(uint64_t bytes);
  uint64_t grant_window(const MemoryMessage& request, ranks::Seat& seat);
  AicpuReply read_reply();
  AicpuReply abandon(std::string_view cause, ErrorCode code, bool has_peers);

  Npu& npu_;
  RuntimeId id_;
  AicpuLibrary runtime_;
  Stream aicpu_stream_;
  std::optional<Stream> aicore_stream_;
  uint64_t uploads_before_stream_ = 0;
  DeviceBuffer board_;
  std::map<uint64_t, DeviceBuffer> chunks_;  // The AICPU's heap, by address.
  uint64_t settled_requests_ = 0;
};

}  // namespace tilestitch::ascend
