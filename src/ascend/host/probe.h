// Runs the programs of probe/ on a device, and judges their results. Each check gives what it saw, or throws
// Error. The thread must have entered the device.
#pragma once

#include <array>

#include "ascend/host/device.h"
#include "ascend/probe/basics/checks.h"

namespace tilestitch::ascend {

// `name` is a folder of probe/.
compile::FolderBinaries build_probe(const Npu& npu, const char* name, const BuildOptions& options);

class Probe {
 public:
  Probe(Npu& npu, DeviceRuntime runtime, compile::FolderBinaries basics, const InspectOptions& options);

  LaunchPath launch_path() const { return device_.launch_path(); }

  std::string launch();
  std::string one_kernel();
  std::string position();
  std::string vector_lanes();
  std::string caches();
  std::string new_memory();
  std::string two_programs();
  std::string accumulation();
  std::string tile_kernel(const compile::FolderBinaries& tiles);
  std::string flags();
  std::string streams();
  std::string watchdog();
  std::string late_kernel();
  std::string cancel();

 private:
  using Rows = std::vector<std::array<int32_t, probe::kRowWords>>;

  struct Request {
    probe::Check check;
    int32_t count = 0;
    int32_t first_word = 0;
    double task_seconds = 0;
    double stop_after_seconds = 0;  // If set, the run is interrupted then.
  };

  Rows run(AscendDevice& device, const DeviceProgram& program, const Request& request) const;
  Rows run(const Request& request) { return run(device_, basics_, request); }
  void run(AscendDevice& device, const DeviceProgram& program, std::vector<run::Binding> bindings,
           double expected_seconds = 0, double stop_after_seconds = 0) const;
  Rows place_on_every_core(const DeviceProgram& program);

  Npu& npu_;
  const InspectOptions& options_;
  const DeviceRuntime runtime_;
  const compile::FolderBinaries binaries_;
  AscendDevice device_;
  DeviceProgram basics_;
};

}  // namespace tilestitch::ascend
