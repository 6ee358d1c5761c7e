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
#include <tilestitch/group.h>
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
  // As in BuildOptions. The first time that an NPU or the emulator is opened, its runtime is compiled.
  std::function<void(size_t done, size_t total, const std::string& file)> progress = {};
  std::function<bool()> interrupted = {};
  // All its ranks must open a device, and each must make every run of a program that uses the group.
  Group group = {};
};

struct LoadOptions : BuildOptions {
  bool replay = false;  // A run like an earlier one reuses its whole graph.
};

// A tensor or a number, by the name that the program asks for. A tensor under an output's name receives that.
struct Argument {
  Argument(std::string name, Array tensor) : name(std::move(name)), tensor(std::move(tensor)) {}

  template <class T, class = std::enable_if_t<detail::kIsNumber<T>>>
  Argument(std::string name, T number) : name(std::move(name)), number(detail::Number::of(number)) {}

  std::string name;
  std::optional<Array> tensor;
  detail::Number number;
  bool optional = false;                 // It is no error if the program does not ask for it.
  std::string refusal;                   // If set, asking for it is an ArgumentError with this text.
  const char* _write_refusal = nullptr;  // Why the tensor is read-only, if there is more to say.
};

// The outputs and the in-outs.
using Results = std::map<std::string, Array>;

namespace detail {
class Execution;
struct ProgramAccess;
struct ProgramState;
class SharedWindow;
}  // namespace detail

// Stops a run, or a wait for one, from another thread or a signal handler. The call throws RunError.
class TILESTITCH_API Interrupter {
 public:
  void interrupt() noexcept;
  bool interrupted() const { return interrupted_; }
  void reset() { interrupted_ = false; }

 private:
  friend class detail::Execution;
  friend struct detail::ProgramAccess;

  std::atomic<bool> interrupted_{false};
  std::atomic<detail::Backend*> running_{nullptr};
  std::atomic<int> callers_{0};
};

// The files are written even when the run fails. "{rank}" in a name is replaced. Of ranks that name the same
// file, the first writes it, and a trace or a report shows them all.
struct RunOptions {
  std::filesystem::path graph;   // JSON: tasks and edges.
  std::filesystem::path trace;   // JSON for Perfetto.
  std::filesystem::path report;  // One HTML page.
  Interrupter* interrupter = nullptr;
  // Is told, once for each place, what a kernel did that would be wrong on a chip. It is called on the
  // caller's thread as the run ends, or by Run::wait. Without it the warnings go to standard error.
  std::function<void(const std::string& message)> warn;
  // JSON: all that `check` finds. Such a run keeps going.
  std::filesystem::path findings = {};
  // By the number of a task, a .npz or .safetensors file for its arguments before and after it.
  std::map<uint64_t, std::filesystem::path> dump = {};
  // A CANN stream of the device's NPU, or null for the default one. The run comes after the work that is on
  // it now, and later work comes after the run.
  std::optional<void*> stream = {};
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

// A run that has been started. It goes on when this is dropped, and keeps its program and its arguments until
// it has ended; memory that an Array does not own must last as long. Any thread may use it.
class TILESTITCH_API Run {
 public:
  bool done() const;
  // Gives its results or throws its error, as often as it is called. The interrupter stops only the wait.
  Results wait(const Interrupter* interrupter = nullptr) const;
  // Waits in the same way.
  Stats stats(const Interrupter* interrupter = nullptr) const;
  // Returns at once. Unless the run gets to its end first, it fails with ErrorCode::Interrupted.
  void cancel() const;

 private:
  friend class Program;
  struct State;

  explicit Run(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

// Keeps its device alive. Any thread may call it; the runs of one device keep their order.
class TILESTITCH_API Program {
 public:
  Results operator()(const std::vector<Argument>& arguments, const RunOptions& options = {}) const;
  // Returns at once. The options must have no interrupter.
  Run start(std::vector<Argument> arguments, RunOptions options = {}) const;

  // Of the last run that succeeded.
  Stats stats() const;
  const Device& device() const;

 private:
  friend class Device;
  friend struct detail::ProgramAccess;

  explicit Program(std::shared_ptr<detail::ProgramState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::ProgramState> state_;
};

// One kernel with no program. A call is a run of one task, and updates the arrays in place.
class TILESTITCH_API DeviceKernel {
 public:
  // The same kernel, run as so many blocks.
  DeviceKernel blocks(int64_t count) const;

  // Arrays and numbers, in the order of the kernel's parameters.
  template <class... Values>
  void operator()(const Values&... values) const {
    run({Argument("", values)...});
  }
  // The arguments' names are ignored.
  void run(std::vector<Argument> arguments, const RunOptions& options = {}) const;

  Stats stats() const { return program_.stats(); }

 private:
  friend class Device;
  friend struct detail::ProgramAccess;

  explicit DeviceKernel(Program program) : program_(std::move(program)) {}

  Program program_;
  int64_t blocks_ = 1;
};

class TILESTITCH_API Device {
 public:
  // "cpu", "cpu-a5", "a2a3[:id]" or "a5[:id]". With no id, the ranks of a host take its NPUs in order.
  explicit Device(std::string_view name = "cpu", const DeviceOptions& options = {});

  // Compiles the folder, or fetches it from the cache. It may also be a file from build_file, whose code runs
  // in this process.
  Program load(const std::filesystem::path& folder, const LoadOptions& options = {}) const;

  // The nearest folder above the file that is named cube, mixed or vector chooses the cores; else vector.
  DeviceKernel kernel(const std::filesystem::path& file, const BuildOptions& options = {}) const;

  // A copy that stays on the device between runs. It waits only for runs that write the array.
  Array tensor(const Array& array, const Interrupter* interrupter = nullptr) const;
  // A tensor of this device on memory that is there already, such as another library's. The array describes
  // it, with the device's address, and its owner keeps it alive.
  Array view(const Array& memory) const;

  // As in "a5:1". Nothing for a CPU device.
  std::optional<int> npu() const;

  // This process's place in its group, and the group's size. With no group they are 0 and 1.
  int rank() const;
  int ranks() const;

 private:
  friend class AicpuOps;
  friend class Array;
  friend class detail::SharedWindow;

  explicit Device(std::shared_ptr<detail::Backend> backend) : backend_(std::move(backend)) {}

  std::shared_ptr<detail::Backend> backend_;
};

// Fills the cache for a device of this name, and writes the folder's compile_commands.json. It needs the
// compilers, but not the device.
TILESTITCH_API void build(const std::filesystem::path& folder, const BuildOptions& options = {},
                          std::string_view device = "cpu", bool emulate = false);

struct FileOptions : BuildOptions {
  std::vector<std::string> devices = {"cpu"};
  bool emulate = false;  // For those that are NPUs.
};

// Writes one file that Device::load opens with no compiler: the binaries for the devices, and their sources.
TILESTITCH_API void build_file(const std::filesystem::path& folder, const std::filesystem::path& out,
                               const FileOptions& options = {});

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
