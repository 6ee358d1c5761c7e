// Loads and runs programs from C++. Link tilestitch::tilestitch. Failures are thrown as ts::Error.
#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tilestitch/array.h>
#include <tilestitch/build.h>
#include <tilestitch/cache.h>
#include <tilestitch/doctor.h>
#include <tilestitch/estimate.h>
#include <tilestitch/number.h>
#include <tilestitch/specialize.h>

namespace tilestitch {

struct DeviceOptions {
  int threads = 0;             // The caller's included. 0: the CPUs that this process may use.
  double timeout = 0;          // Seconds for one task. 0: none.
  bool check = false;          // Report what hardware would hide.
  bool serial = false;         // One task at a time, in written order.
  bool deterministic = false;  // Accumulate in written order.
  bool emulate = false;        // Run the Ascend back end on the emulated toolkit.
  // The library that installs the runtime on an NPU's AICPU. Empty: ours.
  std::filesystem::path dispatcher = {};
  bool keep_going = false;   // With `check`: go on after a finding, and fail at the end with them all.
  bool debug = false;        // Compile unoptimized and with symbols, for a debugger.
  bool stop_at_nan = false;  // Fail at the first task, in written order, that writes a NaN.
  bool estimate = false;     // Also work out what a run would take on the chip.
};

struct LoadOptions : BuildOptions {
  bool replay = false;  // A run like an earlier one reuses its whole graph.
};

// A tensor or a number, by the name that the program asks for.
struct Argument {
  Argument(std::string name, Array tensor) : name(std::move(name)), tensor(std::move(tensor)) {}

  template <class T, class = std::enable_if_t<detail::kIsNumber<T>>>
  Argument(std::string name, T number) : name(std::move(name)), number(detail::Number::of(number)) {}

  std::string name;
  std::optional<Array> tensor;
  detail::Number number;
  bool optional = false;  // It is no error if the program does not ask for it.
  std::string refusal;    // If set, asking for it is an ArgumentError with this text.
};

// The outputs and the in-outs.
using Results = std::map<std::string, Array>;

// Stops a run, or a wait for one, from another thread or a signal handler. The call throws RunError.
class TILESTITCH_API Interrupter {
 public:
  void interrupt() noexcept;
  bool interrupted() const { return interrupted_; }
  void reset() { interrupted_ = false; }

 private:
  friend class Program;

  std::atomic<bool> interrupted_{false};
  std::atomic<detail::Backend*> running_{nullptr};
  std::atomic<int> callers_{0};
};

// The files are written even when the run fails.
struct RunOptions {
  std::filesystem::path graph;   // JSON: tasks and edges.
  std::filesystem::path trace;   // JSON for Perfetto.
  std::filesystem::path report;  // One HTML page.
  Interrupter* interrupter = nullptr;
  // Is told, once for each place, what a kernel did that would be wrong on a chip. It is called on the
  // caller's thread as the run ends. Without it the warnings go to standard error.
  std::function<void(const std::string& message)> warn;
  // JSON: all that `check` finds. Such a run keeps going.
  std::filesystem::path findings = {};
  // By the number of a task, a .npz or .safetensors file for its arguments before and after it.
  std::map<uint64_t, std::filesystem::path> dump = {};
};

struct Stats {
  uint64_t tasks = 0;  // Kernel calls.
  uint64_t edges = 0;
  double seconds = 0;
  bool replayed = false;  // The program's code did not run.
  uint32_t reused = 0;  // Kernel calls that were ordered as before, with no stitching. It stops at its limit.

  // On a device with `estimate`: what the run would take on the chip, and its kernels, the longest first.
  double estimated_seconds = 0;
  std::vector<KernelEstimate> estimated_kernels = {};
};

// Keeps its device alive. Any thread may call it; the runs of one device take turns.
class TILESTITCH_API Program {
 public:
  Results operator()(const std::vector<Argument>& arguments, const RunOptions& options = {}) const;

  // Of the last run that succeeded.
  Stats stats() const;

 private:
  friend class Device;
  struct State;

  explicit Program(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

class TILESTITCH_API Device {
 public:
  // "cpu", "cpu-a5", "a2a3[:id]" or "a5[:id]".
  explicit Device(std::string_view name = "cpu", const DeviceOptions& options = {});

  // Compiles the folder, or fetches it from the cache.
  Program load(const std::filesystem::path& folder, const LoadOptions& options = {}) const;

  // A copy that stays on the device between runs. It waits for any run there.
  Array tensor(const Array& array, const Interrupter* interrupter = nullptr) const;

 private:
  friend class AicpuOps;

  std::shared_ptr<detail::Backend> backend_;
};

// Fills the cache for a device of this name, and writes the folder's compile_commands.json. It needs the
// compilers, but not the device.
TILESTITCH_API void build(const std::filesystem::path& folder, const BuildOptions& options = {},
                          std::string_view device = "cpu", bool emulate = false);

// What a device of this name has to work with, and how far it gets when it is started.
TILESTITCH_API std::vector<Finding> inspect_device(std::string_view name = "cpu", bool emulate = false);

// The build options are for the small programs that an NPU is given.
struct InspectOptions : BuildOptions {
  bool emulate = false;
  double watchdog_seconds = 0;  // If positive, an NPU is also given a run of this length.
  // Gets each finding when it is made. A device that misbehaves may never let the call return.
  std::function<void(const Finding&)> report;
  Interrupter* interrupter = nullptr;
};

TILESTITCH_API std::vector<Finding> inspect_device(std::string_view name, const InspectOptions& options);

}  // namespace tilestitch
