// Runs programs on one device: two launches, and then the attention that the AICPU needs until it has ended.
#pragma once

#include <map>

#include "ascend/host/cores.h"
#include "ascend/host/loader.h"
#include "ascend/host/toolchain.h"
#include "ascend/messages.h"
#include "run/trace.h"

namespace tilestitch::ascend {

struct Residents;

// Names something that the AICPU runtime keeps. The device's next run frees what has lost its name.
class RuntimeId {
 public:
  explicit RuntimeId(const Npu& npu);
  RuntimeId(const RuntimeId&) = delete;
  RuntimeId& operator=(const RuntimeId&) = delete;
  ~RuntimeId();

  uint64_t value() const { return value_; }

 private:
  const Npu& npu_;
  uint64_t value_;
};

// A program's kernels and library, in device memory.
class DeviceProgram {
 public:
  DeviceProgram(const Npu& npu, const compile::FolderBinaries& binaries, bool replay);

 private:
  friend class Runner;

  RuntimeId id_;
  Buffer code_;
  Buffer image_;
};

// For one thread at a time, which has entered the device. Runners of the same device take turns.
class Runner {
 public:
  Runner(Npu& npu, LaunchPath path, const DeviceRuntime& built);

  uint32_t clusters() const { return cores_->clusters(); }

  // Of `settings`, the caller fills in the timeout and the order. Bindings have device addresses. The
  // pointers may be null; the trace is filled even if the run fails. Outputs stay in place until the next
  // run.
  run::RunResult run(const DeviceProgram& program, RunSettings settings, std::vector<run::Binding> bindings,
                     const std::atomic<bool>* interrupted, run::RunTrace* trace);

 private:
  void launch_runtime(RunRequest& request);
  void attend(const std::atomic<bool>* interrupted);
  uint64_t count_wishes() const;
  bool grant_memory();
  RunReply read_reply();
  RunReply abandon(const std::string& cause);

  Npu& npu_;
  Residents& residents_;
  RuntimeId id_;
  AicpuLibrary runtime_;
  Stream aicpu_stream_;
  Stream aicore_stream_;
  const Cores* cores_ = nullptr;
  Buffer board_;
  std::map<uint64_t, Buffer> chunks_;  // The AICPU's heap, by address.
  uint64_t run_ = 0;
  uint64_t settled_wishes_ = 0;
};

}  // namespace tilestitch::ascend
