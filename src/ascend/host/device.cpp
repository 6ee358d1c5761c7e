#include "ascend/host/device.h"

#include <algorithm>
#include <cmath>

#include "base/installation.h"
#include "base/text.h"

namespace tilestitch::ascend {
namespace {

class AscendProgram final : public device::LoadedProgram {
 public:
  AscendProgram(AscendDevice& device, const std::filesystem::path& folder,
                const compile::FolderBinaries& binaries, bool replay)
      : device_(device), program_(device.npu(), binaries, replay), hazards_(absolute(folder)) {
    argument_names = binaries.argument_names;
  }

  run::RunResult run(const device::RunRequest& request) override {
    const tiles::Hazards::Run hazards(hazards_, request.keeps_going, *request.hazards);
    return device_.run(program_, request, &hazards_);
  }

 private:
  AscendDevice& device_;
  DeviceProgram program_;
  tiles::Hazards hazards_;
};

}  // namespace

std::filesystem::path toolkit_folder(ChipId chip, bool emulate) {
  if (emulate) return installation_root() / "lib/tilestitch/emulator" / chip_of(chip).name;
  const std::string home = environment("ASCEND_HOME_PATH").value_or("");
  if (!home.empty()) return home;
  throw RunError(std::string("the device ") + chip_of(chip).name +
                 " needs the CANN toolkit, and ASCEND_HOME_PATH is not set. Source the toolkit's set_env.sh. "
                 "Without an NPU, use the device cpu, or emulate (--emulate).");
}

compile::FolderBinaries build(const std::filesystem::path& folder, ChipId chip, bool emulate,
                              const BuildOptions& options) {
  const CannToolchain toolchain(toolkit_folder(chip, emulate), chip);
  compile::FolderBinaries binaries = toolchain.build_folder(folder, options);
  toolchain.build_runtime();
  return binaries;
}

std::unique_ptr<device::Backend> open_device(ChipId chip, int id, const DeviceOptions& options) {
  Npu& npu = Npu::open(toolkit_folder(chip, options.emulate), chip, id);
  const auto visit = npu.enter();
  const LaunchPath path = choose_launch_path(npu.cann());
  DeviceRuntime runtime = CannToolchain(npu.cann().home(), chip).build_runtime();
  if (!options.dispatcher.empty()) {
    runtime.dispatcher = {options.dispatcher, nullptr};
    npu.has_given_dispatcher = true;
  }
  return std::make_unique<AscendDevice>(npu, path, runtime, options);
}

AscendDevice::AscendDevice(Npu& npu, LaunchPath path, const DeviceRuntime& built,
                           const DeviceOptions& options)
    : npu_(npu), path_(path), options_(options), runner_(npu, path, built), staging_(npu) {}

std::unique_ptr<device::LoadedProgram> AscendDevice::load(const std::filesystem::path& folder,
                                                          const LoadOptions& options) {
  const compile::FolderBinaries binaries =
      CannToolchain(npu_.cann().home(), npu_.chip()).build_folder(folder, options);
  const auto visit = npu_.enter();
  return std::make_unique<AscendProgram>(*this, folder, binaries, options.replay);
}

std::shared_ptr<void> AscendDevice::allocate(size_t bytes) {
  const auto visit = npu_.enter();
  return DeviceBuffer(npu_, bytes).memory();
}

void AscendDevice::download(const void* address, void* data, size_t bytes) {
  const auto visit = npu_.enter();
  copy_to_host(npu_, data, reinterpret_cast<uint64_t>(address), bytes);
}

void AscendDevice::upload(void* address, const void* data, size_t bytes) {
  const auto visit = npu_.enter();
  copy_to_device(npu_, reinterpret_cast<uint64_t>(address), {static_cast<const char*>(data), bytes});
}

run::RunResult AscendDevice::run(const DeviceProgram& program, const device::RunRequest& request,
                                 tiles::Hazards* hazards) {
  constexpr double kLongestTimeoutNanos = 1e18;
  const RunSettings settings{
      .timeout_nanos = std::llround(std::min(std::ceil(options_.timeout * 1e9), kLongestTimeoutNanos)),
      .serial = options_.serial,
      .deterministic = options_.deterministic};
  const auto visit = npu_.enter();
  run::RunResult result = runner_.run(program, settings, staging_.upload(request), request, hazards);
  staging_.download(request, result);
  return result;
}

}  // namespace tilestitch::ascend
