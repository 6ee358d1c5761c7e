// Turns a program folder into binaries.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tilestitch/build.h>

#include "base/core_kind.h"
#include "base/files.h"
#include "compile/jobs.h"

namespace tilestitch::compile {

inline constexpr const char* kProgramFile = "program.cpp";

struct KernelBinaries {
  std::string name;
  CoreKind kind;
  fs::path cube;    // Empty for a vector kernel.
  fs::path vector;  // Empty for a cube kernel.
  // What the compiler wrote, before any link.
  fs::path cube_object;
  fs::path vector_object;
  bool moves_tiles = false;  // A tile instruction reads or writes a tensor.
};

// The files stay in place while this object, or a copy of it, lives.
struct FolderBinaries {
  fs::path program;
  std::vector<KernelBinaries> kernels;  // Sorted by name.
  std::shared_ptr<const PrivateFolder> folder;
  // All that the program can ask for, sorted, from argument_names.h's records. Nothing if it computes a name.
  std::optional<std::vector<std::string>> argument_names;
  std::string report;  // Those of all inspections, one after another.
};

// How a device compiles each sort of file. The commands run in the program's folder, so -I. names it.
struct Toolchain {
  // Takes a file's path within the folder, and its own flags.
  using Inspect = std::function<Inspection(const fs::path& file, const Words& flags)>;

  struct Commands {
    Words compile;
    Words libraries;
    std::vector<Words> links;  // As in Job.
    Inspect inspect;           // May be empty.
    Summarize summarize;       // May be empty.
  };
  Commands program;
  Commands cube;
  Commands vector;
};

struct KernelSource {
  std::string name;
  CoreKind kind;
  fs::path file;  // Relative to the folder.
};

// Sorted by name. Throws ArgumentError if `folder` is no program folder.
std::vector<KernelSource> list_kernels(const fs::path& folder);

// Throws ArgumentError or CompileError.
FolderBinaries build_folder(const fs::path& folder, const Toolchain& toolchain, const BuildOptions& options);

}  // namespace tilestitch::compile
