#include "ascend/host/device.h"

#include <algorithm>
#include <cmath>

#include "ascend/host/stream_hold.h"
#include "ascend/host/transfer.h"
#include "ascend/host/window.h"
#include "base/installation.h"
#include "base/text.h"

namespace tilestitch::ascend {
namespace {

class AscendProgram final : public device::LoadedProgram {
 public:
  AscendProgram(AscendDevice& device, const compile::FolderBinaries& binaries, bool replay)
      : device_(device),
        program_(device.npu(), binaries, replay),
        hazards_(binaries.folder),
        holders_(binaries.holders) {}

  run::RunResult run(const device::RunRequest& request) override {
    const tiles::Hazards::Run hazards(hazards_, request.keeps_going, *request.hazards);
    return device_.run(program_, request, &hazards_);
  }

 private:
  AscendDevice& device_;
  DeviceProgram program_;
  tiles::Hazards hazards_;
  const std::vector<std::shared_ptr<const PrivateFolder>> holders_;  // A program file's sources are in one.
};

void add_runtime(compile::FolderBinaries& binaries, const DeviceRuntime& built) {
  binaries.runtime = {{"dispatcher", built.dispatcher.path},
                      {"runtime", built.runtime.path},
                      {"executor", built.executor.path}};
  binaries.holders.push_back(built.runtime.folder);
}

}  // namespace

std::filesystem::path toolkit_folder(ChipId chip, bool emulate) {
  if (emulate) return installation_root() / "lib/tilestitch/emulator" / chip_of(chip).name;
  const std::string home = environment("ASCEND_HOME_PATH").value_or("");
  if (!home.empty()) return home;
  throw RunError(std::string("the device ") + chip_of(chip).name +
                 " needs the CANN toolkit, and ASCEND_HOME_PATH is not set. Source the toolkit's set_env.sh. "
                 "Without an NPU, use the device cpu, or emulate (--emulate).");
}

compile::FolderBinaries build(const compile::Source& source, ChipId chip, bool emulate,
                              const BuildOptions& options) {
  const CannToolchain toolchain(toolkit_folder(chip, emulate), chip);
  compile::FolderBinaries binaries = toolchain.build_folder(source, options);
  add_runtime(binaries, toolchain.build_runtime(options));
  return binaries;
}

int choose_npu(ChipId chip, bool emulate, int index) {
  int32_t count = 0;
  cann::Toolkit::open(toolkit_folder(chip, emulate)).rtGetDeviceCount(&count);
  return count == 1 ? 0 : index;
}

std::unique_ptr<device::Backend> open_device(ChipId chip, int id, const DeviceOptions& options) {
  Npu& npu = Npu::open(toolkit_folder(chip, options.emulate), chip, id);
  const auto visit = npu.enter();
  const LaunchPath path = choose_launch_path(npu.cann());
  std::optional<DeviceRuntime> runtime;
  try {
    runtime = CannToolchain(npu.cann().home(), chip)
                  .build_runtime({.progress = options.progress, .interrupted = options.interrupted});
  } catch (const CompileError& error) {
    // A program file needs no compiler. Loading a folder meets the error again.
    if (error.code() == ErrorCode::Interrupted) throw;
  }
  return std::make_unique<AscendDevice>(npu, path, runtime, options);
}

AscendDevice::AscendDevice(Npu& npu, LaunchPath path, const std::optional<DeviceRuntime>& built,
                           DeviceOptions options)
    : npu_(npu), path_(path), options_(std::move(options)), staging_(npu) {
  options_.progress = nullptr;
  options_.interrupted = nullptr;
  is_emulated = ascend::is_emulated(npu.cann().home());
  if (built) install(*built);
}

void AscendDevice::install(DeviceRuntime runtime) {
  const std::lock_guard lock(installing_);
  if (runner_) return;
  if (!options_.dispatcher.empty()) {
    runtime.dispatcher = {options_.dispatcher, nullptr};
    npu_.has_given_dispatcher = true;
  }
  runner_.emplace(npu_, path_, runtime);
  has_runner_ = true;
}

compile::FolderBinaries AscendDevice::build(const compile::Source& source, const BuildOptions& options) {
  const CannToolchain toolchain(npu_.cann().home(), npu_.chip());
  compile::FolderBinaries binaries = toolchain.build_folder(source, options);
  if (!has_runner_) add_runtime(binaries, toolchain.build_runtime(options));
  return binaries;
}

std::unique_ptr<device::LoadedProgram> AscendDevice::load(compile::FolderBinaries binaries, bool replay) {
  const auto visit = npu_.enter();
  install({{binaries.runtime["dispatcher"]}, {binaries.runtime["runtime"]}, {binaries.runtime["executor"]}});
  return std::make_unique<AscendProgram>(*this, binaries, replay);
}

std::shared_ptr<void> AscendDevice::allocate(size_t bytes) {
  const auto visit = npu_.enter();
  return DeviceBuffer(npu_, bytes).memory();
}

void AscendDevice::download(const run::Layout& from, const run::Layout& to) {
  const auto visit = npu_.enter();
  download_elements(npu_, from, to);
}

void AscendDevice::upload(const run::Layout& from, const run::Layout& to) {
  const auto visit = npu_.enter();
  upload_elements(npu_, from, to);
}

std::unique_ptr<ranks::Window> AscendDevice::make_window(uint64_t bytes) {
  return ascend::make_window(npu_, bytes);
}

std::unique_ptr<device::StreamHold> AscendDevice::hold_stream(void* stream) {
  return ascend::hold_stream(npu_, stream);
}

run::RunResult AscendDevice::run(const DeviceProgram& program, const device::RunRequest& request,
                                 tiles::Hazards* hazards) {
  constexpr double kLongestTimeoutNanos = 1e18;
  const RunSettings settings{
      .timeout_nanos = std::llround(std::min(std::ceil(options_.timeout * 1e9), kLongestTimeoutNanos)),
      .serial = options_.serial,
      .deterministic = options_.deterministic};
  const auto visit = npu_.enter();
  run::RunResult result = runner_->run(program, settings, staging_.upload(request), request, hazards,
                                       request.is_of_group ? seat.get() : nullptr);
  staging_.download(request, result);
  return result;
}

}  // namespace tilestitch::ascend
