// Turns a program folder into binaries.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tilestitch/build.h>

#include "base/core_kind.h"
#include "compile/jobs.h"

namespace tilestitch::compile {

struct KernelBinaries {
  std::string name;
  CoreKind kind;
  std::filesystem::path cube;    // Empty for a vector kernel.
  std::filesystem::path vector;  // Empty for a cube kernel.
  // What the compiler wrote, before any link.
  std::filesystem::path cube_object;
  std::filesystem::path vector_object;
  bool moves_tiles = false;
};

// The files stay in place while this object, or a copy of it, lives.
struct FolderBinaries {
  std::filesystem::path program;
  std::vector<KernelBinaries> kernels;  // Sorted by name.
  std::shared_ptr<const PrivateFolder> folder;
  std::optional<std::vector<std::string>> argument_names;  // See binary_facts.h.
};

// How a device compiles each sort of file. The commands run in the program's folder, so -I. names it.
struct Toolchain {
  struct Commands {
    std::vector<std::string> compile;
    std::vector<std::string> libraries;
    std::vector<std::vector<std::string>> links;  // As in Job.
  };
  Commands program;
  Commands cube;
  Commands vector;
};

struct KernelSource {
  std::string name;
  CoreKind kind;
  std::filesystem::path file;  // Relative to the folder.
};

// Sorted by name. Throws ArgumentError if `folder` is no program folder.
std::vector<KernelSource> list_kernels(const std::filesystem::path& folder);

// Throws ArgumentError or CompileError.
FolderBinaries build_folder(const std::filesystem::path& folder, const Toolchain& toolchain,
                            const BuildOptions& options);

}  // namespace tilestitch::compile
