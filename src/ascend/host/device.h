// The Ascend device: programs run on the AICPU, and kernels on the AICores.
#pragma once

#include "ascend/host/program_runner.h"
#include "ascend/host/staging.h"
#include "device/backend.h"

namespace tilestitch::ascend {

// ASCEND_HOME_PATH, or the stand-in. Nothing else in the back end knows which. Throws RunError.
std::filesystem::path toolkit_folder(ChipId chip, bool emulate);

// Fills the cache, for the device's own libraries too.
compile::FolderBinaries build(const std::filesystem::path& folder, ChipId chip, bool emulate,
                              const BuildOptions& options);

std::unique_ptr<device::Backend> open_device(ChipId chip, int id, const DeviceOptions& options);

class AscendDevice final : public device::Backend {
 public:
  AscendDevice(Npu& npu, LaunchPath path, const DeviceRuntime& built, const DeviceOptions& options);

  std::unique_ptr<device::LoadedProgram> load(const std::filesystem::path& folder,
                                              const LoadOptions& options) override;
  std::shared_ptr<void> allocate(size_t bytes) override;
  void download(const void* address, void* data, size_t bytes) override;
  void upload(void* address, const void* data, size_t bytes) override;

  // `hazards` gets what the emulator's cores report.
  run::RunResult run(const DeviceProgram& program, const device::RunRequest& request,
                     tiles::Hazards* hazards = nullptr);

  Npu& npu() const { return npu_; }
  LaunchPath launch_path() const { return path_; }
  uint32_t clusters() const { return runner_.clusters(); }

 private:
  Npu& npu_;
  const LaunchPath path_;
  const DeviceOptions options_;
  ProgramRunner runner_;
  Staging staging_;
};

}  // namespace tilestitch::ascend
