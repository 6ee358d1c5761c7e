#pragma once

#include "device/backend.h"

namespace tilestitch {

struct Program::State {
  std::shared_ptr<device::Backend> backend;
  std::unique_ptr<device::LoadedProgram> loaded;
  std::string name;
  std::mutex stats_mutex;
  Stats stats;
};

}  // namespace tilestitch
