#pragma once

#include "host/backend.h"

namespace tilestitch {

struct Program::State {
  std::shared_ptr<host::Backend> backend;
  std::unique_ptr<host::LoadedProgram> loaded;
  std::string name;
  std::mutex stats_mutex;
  Stats stats;
};

}  // namespace tilestitch
