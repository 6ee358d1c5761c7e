#include "cpu/device.h"

#include <cstring>
#include <deque>
#include <optional>

#include <fmt/format.h>

#include "base/cpus.h"
#include "cpu/checked_run.h"
#include "cpu/guard/program_guard.h"
#include "cpu/kernel_runner.h"
#include "cpu/toolchain.h"
#include "device/host_memory.h"
#include "tiles/simd/instruction_set.h"

namespace tilestitch::cpu {
namespace {

int thread_count(const DeviceOptions& options) {
  if (options.serial) return 1;
  return options.threads > 0 ? options.threads : usable_cpus();
}

class CpuDevice final : public device::Backend {
 public:
  CpuDevice(ChipId chip, const DeviceOptions& options)
      : chip_(chip),
        options_(options),
        runner_(runtime_.scheduler, chip, thread_count(options), options.timeout),
        threads_(runtime_.scheduler, runtime_.queue, runner_, thread_count(options), options.serial) {
    runtime_.attach(threads_, memory_);
  }

  std::unique_ptr<device::LoadedProgram> load(const std::filesystem::path& folder,
                                              const LoadOptions& options) override;

  std::shared_ptr<void> allocate(size_t bytes) override {
    void* address = memory_.allocate(bytes, /*zeroed=*/false);
    if (address == nullptr)
      throw RunError(fmt::format("out of memory: {} bytes asked for, for a tensor", bytes),
                     ErrorCode::OutOfMemory);
    return {address, [bytes](void* memory) { device::HostMemory().release(memory, bytes); }};
  }

  void download(const void* address, void* data, size_t bytes) override { std::memcpy(data, address, bytes); }

  void upload(void* address, const void* data, size_t bytes) override {
    if (bytes > 0) std::memcpy(address, data, bytes);
  }

  void interrupt() noexcept override {
    runtime_.scheduler.interrupt();
    runner_.ring_alarms();
  }

  run::RunResult run(run::Program& program, run::Options& options, const device::RunRequest& request) {
    runtime_.scheduler.take_failure();  // An interrupt may have come just as the last run ended.
    runner_.begin_run(request);
    if (request.interrupted != nullptr && *request.interrupted) runtime_.scheduler.interrupt();

    options.deterministic = options_.deterministic;
    std::optional<run::TraceWriter> trace;
    if (request.trace != nullptr) options.observers.push_back(&trace.emplace(*request.trace));

    std::optional<CheckedRun> checked;
    if (options_.check) options.observers.push_back(&checked.emplace(chip_));

    struct Ending {
      KernelRunner& runner;
      const device::RunRequest& request;
      ~Ending() { runner.end_run(request); }
    } ending{runner_, request};
    return run::execute(runtime_, program, request.bindings, options);
  }

 private:
  const ChipId chip_;
  const DeviceOptions options_;
  device::HostMemory memory_;
  run::Runtime runtime_;
  KernelRunner runner_;
  ThreadPool threads_;
};

class CpuProgram final : public device::LoadedProgram {
 public:
  CpuProgram(CpuDevice& device, compile::FolderBinaries binaries, bool replay)
      : device_(device), binaries_(std::move(binaries)), library_(binaries_.program, "program.cpp") {
    void* entry = library_.symbol("tilestitch_program", "TILESTITCH_PROGRAM");
    code_ = CodeRange::around(entry);
    program_.entry = reinterpret_cast<detail::ProgramEntry>(entry);
    program_.replay = replay;
    argument_names = binaries_.argument_names;
    for (const compile::KernelBinaries& files : binaries_.kernels) {
      schedule::Kernel& kernel = program_.kernels.emplace_back();
      kernel.name = files.name;
      kernel.moves_tiles = files.moves_tiles;
      if (!files.cube.empty()) kernel.cube = load_entry(files.cube, kernel);
      if (!files.vector.empty()) kernel.vector[0] = load_entry(files.vector, kernel);
      if (files.kind == CoreKind::Mixed) kernel.vector[1] = kernel.vector[0];
    }
  }

  run::RunResult run(const device::RunRequest& request) override {
    run::Options options;
    options.stack_floor = stack_floor();
    options.guard = [this, &request](const std::function<void()>& enter) {
      run_guarded(enter, library_, code_, request.interrupted);
    };
    return device_.run(program_, options, request);
  }

 private:
  uint64_t load_entry(const std::filesystem::path& file, schedule::Kernel& kernel) {
    const Library& library = kernel_libraries_.emplace_back(file, fmt::format("kernel '{}'", kernel.name));
    kernel.signature =
        *static_cast<detail::Signature*>(library.symbol("tilestitch_signature", "TILESTITCH_KERNEL"));
    kernel.may_wait |= tiles::may_wait(library.handle());
    return reinterpret_cast<uint64_t>(library.symbol("tilestitch_kernel", "TILESTITCH_KERNEL"));
  }

  CpuDevice& device_;
  const compile::FolderBinaries binaries_;
  const Library library_;
  std::deque<Library> kernel_libraries_;
  CodeRange code_;
  run::Program program_;
};

std::unique_ptr<device::LoadedProgram> CpuDevice::load(const std::filesystem::path& folder,
                                                       const LoadOptions& options) {
  install_signal_handlers();
  return std::make_unique<CpuProgram>(*this, build(folder, chip_, options), options.replay);
}

}  // namespace

std::unique_ptr<device::Backend> open_device(ChipId chip, const DeviceOptions& options) {
  try {
    return std::make_unique<CpuDevice>(chip, options);
  } catch (const std::system_error& error) {
    throw RunError(
        fmt::format("cannot start {} threads: {}; ask for fewer", thread_count(options), error.what()));
  }
}

std::vector<Finding> inspect() {
  return {{true, "cpu",
           fmt::format("{} threads, vector instruction set {}; devices {}", usable_cpus(),
                       tiles::instruction_set(), device::list_chips(&Chip::cpu_device, " and "))}};
}

}  // namespace tilestitch::cpu
