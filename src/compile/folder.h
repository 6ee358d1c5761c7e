// Turns a program folder into binaries.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <tilestitch/build.h>

#include "base/chip.h"

namespace tilestitch::compile {

struct KernelBinaries {
  std::string name;
  CoreKind kind;
  std::filesystem::path cube;    // Empty for a vector kernel.
  std::filesystem::path vector;  // Empty for a cube kernel.
};

// The files stay in place while this object lives.
struct FolderBinaries {
  std::filesystem::path program;
  std::vector<KernelBinaries> kernels;  // Sorted by name.
};

// Builds shared objects for the CPU device. Throws ArgumentError or CompileError.
FolderBinaries build_for_cpu(const std::filesystem::path& folder, ChipId chip, const BuildOptions& options);

}  // namespace tilestitch::compile
