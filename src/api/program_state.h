#pragma once

#include "api/interface.h"
#include "device/backend.h"

namespace tilestitch {

struct detail::ProgramState {
  Device device;
  device::Backend* backend;  // The device's.
  std::unique_ptr<device::LoadedProgram> loaded;
  api::Interface interface;
  std::string name;
  std::mutex stats_mutex = {};
  Stats stats = {};
};

}  // namespace tilestitch
