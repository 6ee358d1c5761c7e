#include "cpu/device.h"

#include <deque>

#include <fmt/format.h>

#include "base/cpus.h"
#include "cpu/checked_run.h"
#include "cpu/estimate/estimator.h"
#include "cpu/group_check.h"
#include "cpu/guard/program_guard.h"
#include "cpu/kernel_runner.h"
#include "cpu/source_lines.h"
#include "cpu/tensor_pages.h"
#include "cpu/toolchain.h"
#include "cpu/watch/flags.h"
#include "device/abi_check.h"
#include "device/host_memory.h"
#include "device/load_kernels.h"
#include "ranks/host_window.h"
#include "schedule/clock.h"
#include "tiles/check/nan_log.h"
#include "tiles/cores/hazards.h"
#include "tiles/cores/imports.h"
#include "tiles/peers/peer_log.h"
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
        runner_(runtime_, thread_count(options), options.serial, options.timeout),
        estimator_(chip, runner_.threads()) {
    runtime_.attach(runner_.pool(), memory_);
    name = {chip, /*is_cpu=*/true};
    if (options.check || options.debug) special_build = options.check ? "check" : "debug";
  }

  compile::FolderBinaries build(const compile::Source& source, const BuildOptions& options) override {
    return cpu::build(source, chip_, options, options_.check && can_watch(options), options_.debug);
  }

  std::unique_ptr<device::LoadedProgram> load(compile::FolderBinaries binaries, bool replay) override;

  std::shared_ptr<void> allocate(size_t bytes) override { return tensor_pages_.allocate(bytes); }
  void download(const run::Layout& from, const run::Layout& to) override { run::copy_elements(from, to); }
  void upload(const run::Layout& from, const run::Layout& to) override { run::copy_elements(from, to); }
  std::unique_ptr<ranks::Window> make_window(uint64_t bytes) override {
    return ranks::make_host_window(bytes);
  }

  std::unique_ptr<device::StreamHold> hold_stream(void* stream) override {
    if (stream == nullptr) return nullptr;
    throw ArgumentError(
        "a CPU device has no CANN streams, and its runs keep their order without one; leave out the stream");
  }

  void interrupt() noexcept override {
    runtime_.scheduler.interrupt();
    runner_.ring_alarms();
  }

  run::RunResult run(run::Program& program, const Library* library, UserCode& code, tiles::Hazards& hazards,
                     bool is_watched, const device::RunRequest& request) {
    GuardedThread& thread = GuardedThread::current();
    const GuardedRun guarded{&code, &runtime_.scheduler, request.interrupted};
    ProgramGuard guard(thread, guarded, library);
    run::Options options{
        .deterministic = options_.deterministic, .invoker = &guard, .outlines = request.outlines};
    if (request.is_of_group) {
      options.group = &seat->place();
      options.windows = seat.get();
    }
    KernelRunner::Records records = {.hazards = &hazards, .trace = request.trace};

    tiles::NanLog nans;
    std::optional<run::Inspector> inspector;
    if (request.inspection.is_wanted()) {
      options.inspector =
          &inspector.emplace(runtime_, request.inspection, request.dumps, [&] { return nans.take(); });
      options.observers.push_back(options.inspector);
      if (request.inspection.stops_at_nan) records.nans = &nans;
    }
    const bool estimates = options_.estimate && !request.outlines;
    std::optional<run::TraceWriter> writer;
    if (request.trace != nullptr || estimates)
      options.observers.push_back(
          &writer.emplace(request.trace != nullptr ? *request.trace : estimator_.trace()));
    if (estimates) records.tallies = estimator_.begin_run(/*in_detail=*/request.trace != nullptr);
    const bool is_checked = options_.check && !request.outlines;
    const auto peers = is_checked && request.is_of_group ? make_peer_log() : nullptr;
    const auto checked =
        is_checked ? std::make_unique<CheckedRun>(chip_, is_watched, hazards, peers.get()) : nullptr;
    if (checked) options.observers.push_back(checked.get());

    runtime_.scheduler.take_failure();  // An interrupt may have come just as the last run ended.
    runner_.begin_run(thread, guarded, records);
    if (guarded.is_interrupted()) runtime_.scheduler.interrupt();
    run::RunResult result;
    try {
      result = run::execute(runtime_, program, request.bindings, options);
    } catch (...) {
      runner_.end_run();
      throw;
    }
    runner_.end_run();
    writer.reset();
    if (peers) end_group_check(*peers, hazards, result);
    if (estimates) *request.estimate = estimator_.finish(program, request.trace);
    return result;
  }

 private:
  std::unique_ptr<tiles::PeerLog> make_peer_log() const {
    const ranks::Roster& roster = seat->membership().roster();
    return std::make_unique<tiles::PeerLog>(roster.rank(), roster.ranks(), seat->counter());
  }

  void end_group_check(const tiles::PeerLog& log, tiles::Hazards& hazards, const run::RunResult& result) try {
    check_group(seat->membership(), log, hazards);
  } catch (...) {
    for (const run::RunResult::Tensor& tensor : result.tensors) {
      if (tensor.binding == run::RunResult::kNew)
        memory_.release(reinterpret_cast<void*>(tensor.region.address), run::output_bytes(tensor.region));
    }
    throw;
  }

  const ChipId chip_;
  const DeviceOptions options_;
  device::HostMemory memory_;
  TensorPages tensor_pages_;
  run::Runtime runtime_;
  KernelRunner runner_;
  Estimator estimator_;
};

class CpuProgram final : public device::LoadedProgram {
 public:
  CpuProgram(CpuDevice& device, compile::FolderBinaries binaries, bool replay)
      : device_(device),
        binaries_(std::move(binaries)),
        lines_(binaries_.folder, kernel_libraries_),
        hazards_(binaries_.folder, [this](const void* code) { return lines_.find(code); }) {
    if (!binaries_.program.empty()) load_entry();
    program_.replay = replay;
    device::load_kernels(binaries_.kernels, program_.kernels, program_.absent_kernels,
                         [this](const compile::KernelBinaries& files) { return load_kernel(files); });
  }

  run::RunResult run(const device::RunRequest& request) override {
    run::RunResult result;
    try {
      const tiles::Hazards::Run hazards(hazards_, request.keeps_going, *request.hazards);
      result = device_.run(program_, library_.get(), user_code_, hazards_, binaries_.is_watched, request);
    } catch (const Error&) {
      name_origins(request);
      throw;
    }
    if (request.trace == nullptr && request.hazards->empty()) return result;
    const int64_t end = schedule::now_nanos();
    name_origins(request);
    result.untimed_nanos = schedule::now_nanos() - end;
    return result;
  }

 private:
  void name_origins(const device::RunRequest& request) {
    if (request.trace != nullptr) request.trace->name_origins(program_.origins);
    for (device::Hazard& hazard : *request.hazards)
      hazard.origin = program_.origins.describe(hazard.scope, hazard.stack);
  }

  void load_entry() {
    library_ = std::make_unique<Library>(binaries_.program, "program.cpp", "tilestitch_program",
                                         "TILESTITCH_PROGRAM");
    const auto* version = static_cast<const uint32_t*>(library_->find("tilestitch_program_abi"));
    device::check_abi(version == nullptr ? device::kFirstAbiVersion : *version, "program.cpp");
    user_code_.add(library_->code());
    program_.entry = reinterpret_cast<detail::ProgramEntry>(library_->entry());
    program_.origins.find_stacks_in(
        library_->code().begin, library_->code().end,
        [this](const std::vector<uintptr_t>& returns) { return lines_.find_calls(*library_, returns); });
  }

  schedule::Kernel load_kernel(const compile::KernelBinaries& files) {
    schedule::Kernel kernel{.name = files.name, .moves_tiles = files.moves_tiles};
    if (!files.cube.empty()) kernel.cube = load_code(files.cube, kernel);
    if (!files.vector.empty()) kernel.vector[0] = load_code(files.vector, kernel);
    if (files.kind == CoreKind::Mixed) kernel.vector[1] = kernel.vector[0];
    return kernel;
  }

  uint64_t load_code(const std::filesystem::path& file, schedule::Kernel& kernel) {
    const std::string label = fmt::format("kernel '{}'", kernel.name);
    const Library& library =
        kernel_libraries_.emplace_back(file, label, "tilestitch_kernel", "TILESTITCH_KERNEL");
    const auto* signature = static_cast<detail::Signature*>(library.symbol("tilestitch_signature"));
    device::check_abi(signature->abi_version, label);
    kernel.signature = *signature;
    kernel.may_wait |= tiles::may_wait(library.handle());
    kernel.may_poll |= tiles::may_poll(library.handle());
    user_code_.add(library.code());
    return reinterpret_cast<uint64_t>(library.entry());
  }

  CpuDevice& device_;
  const compile::FolderBinaries binaries_;
  std::unique_ptr<Library> library_;  // Null for a kernel alone.
  std::deque<Library> kernel_libraries_;
  UserCode user_code_;
  FolderLines lines_;
  tiles::Hazards hazards_;
  run::Program program_;
};

std::unique_ptr<device::LoadedProgram> CpuDevice::load(compile::FolderBinaries binaries, bool replay) {
  return std::make_unique<CpuProgram>(*this, std::move(binaries), replay);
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
