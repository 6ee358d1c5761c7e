// Loads and runs callables on one device: simpler's ChipWorker, without its handles. Any thread may use it.
#pragma once

#include "device_heap.h"
#include "program_folder.h"

namespace tilestitch::simpler {

// One for the orchestration, and one for each core of simpler's simulator.
inline constexpr int kThreadsForPolling = 1 + 3 * 8;

struct TensorArgument {
  std::string name;  // An identifier, and unique in its run.
  ChipTensor tensor;
  bool is_input;
  bool is_writable;
};

struct LoadedCallable {
  Program program;
  std::vector<IncoreEntry> incores;
  std::shared_ptr<const LoadedCallable> rehearsal;
};

class ChipDevice {
 public:
  ChipDevice(const Platform& platform, int id, const DeviceOptions& options);

  LoadedCallable load(const Callable& callable, const BuildOptions& options);

  // A host tensor with gaps is taken whole, from its first byte to its last. A RunError's message starts as
  // simpler's do, with any fatal code.
  Stats run(const LoadedCallable& callable, const std::vector<TensorArgument>& tensors,
            const std::vector<uint64_t>& scalars, bool meets_peers, int32_t log_level, RunOptions options);

  DeviceHeap& heap() { return heap_; }

 private:
  void rehearse(const LoadedCallable& callable, const std::vector<TensorArgument>& tensors,
                const std::vector<uint64_t>& scalars, const RunOptions& options);

  const Platform platform_;
  const DeviceOptions options_;
  const Device device_;
  DeviceHeap heap_{device_};
  std::atomic<uint64_t> runs_ = 0;

  // Of a checked NPU: the simulator, which checks each run first. The core's own rehearsal would not do,
  // since an invocation holds addresses of the device.
  std::unique_ptr<ChipDevice> rehearsal_;
};

}  // namespace tilestitch::simpler
