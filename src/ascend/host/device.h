// The Ascend device: programs run on the AICPU, and kernels on the AICores.
#pragma once

#include "ascend/host/program_runner.h"
#include "ascend/host/staging.h"
#include "device/backend.h"

namespace tilestitch::ascend {

// ASCEND_HOME_PATH, or the stand-in. Nothing else in the back end knows which. Throws RunError.
std::filesystem::path toolkit_folder(ChipId chip, bool emulate);

// With the device's own runtime.
compile::FolderBinaries build(const compile::Source& source, ChipId chip, bool emulate,
                              const BuildOptions& options);

// The id for the rank with this index on its host. If the launcher shows each rank one NPU, it is that one.
int choose_npu(ChipId chip, bool emulate, int index);

std::unique_ptr<device::Backend> open_device(ChipId chip, int id, const DeviceOptions& options);

class AscendDevice final : public device::Backend {
 public:
  // Without a runtime, the first program must bring one, or have it compiled.
  AscendDevice(Npu& npu, LaunchPath path, const std::optional<DeviceRuntime>& built, DeviceOptions options);

  compile::FolderBinaries build(const compile::Source& source, const BuildOptions& options) override;
  std::unique_ptr<device::LoadedProgram> load(compile::FolderBinaries binaries, bool replay) override;
  std::shared_ptr<void> allocate(size_t bytes) override;
  void download(const run::Layout& from, const run::Layout& to) override;
  void upload(const run::Layout& from, const run::Layout& to) override;
  std::unique_ptr<ranks::Window> make_window(uint64_t bytes) override;
  std::unique_ptr<device::StreamHold> hold_stream(void* stream) override;

  // `hazards` gets what the emulator's cores report.
  run::RunResult run(const DeviceProgram& program, const device::RunRequest& request,
                     tiles::Hazards* hazards = nullptr);

  Npu& npu() const { return npu_; }
  LaunchPath launch_path() const { return path_; }
  uint32_t clusters() const { return runner_->clusters(); }

 private:
  void install(DeviceRuntime runtime);

  Npu& npu_;
  const LaunchPath path_;
  DeviceOptions options_;
  std::mutex installing_;
  std::atomic<bool> has_runner_ = false;
  std::optional<ProgramRunner> runner_;
  Staging staging_;
};

}  // namespace tilestitch::ascend
