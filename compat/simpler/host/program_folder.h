// The compile driver: presents an orchestration and its incores to the compile engine as a program folder.
#pragma once

#include <optional>

#include <tilestitch/detail/front_end.h>

namespace tilestitch::simpler {

struct SourceFile {
  std::filesystem::path path;
  std::vector<std::filesystem::path> include_dirs;
};

struct Incore {
  int32_t func_id;
  std::string name;  // An identifier, and unique in its callable.
  bool is_vector;
  SourceFile source;
};

struct Callable {
  std::optional<SourceFile> orchestration;  // Empty only to compile an incore alone.
  std::string entry;
  std::string config;
  std::vector<Incore> incores;
};

struct Platform {
  std::filesystem::path installation;  // Holds lib/ and share/.
  std::string chip;                    // "a2a3" or "a5".
  bool is_sim;
  bool emulate;

  std::string device() const { return !is_sim ? chip : chip == "a2a3" ? "cpu" : "cpu-" + chip; }
};

// A source needs a part of simpler that tilestitch lacks. The message names the part.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// It exists on disk, and is in the cache, from construction on. Throws CompileError or Unsupported.
struct ProgramFolder {
  ProgramFolder(const Callable& callable, const Platform& platform, const BuildOptions& build);

  std::shared_ptr<const std::filesystem::path> path;  // Its deleter removes the folder.
  LoadOptions options;
  bool polls = false;  // The orchestration spins on memory that tasks write.
};

}  // namespace tilestitch::simpler
