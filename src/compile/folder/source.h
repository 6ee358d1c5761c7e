// What is to be compiled for a device, and where its kernels are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tilestitch/build.h>

#include "base/core_kind.h"
#include "base/files.h"
#include "base/words.h"

namespace tilestitch::compile {

inline constexpr const char* kProgramFile = "program.cpp";

struct KernelSource {
  std::string name;
  CoreKind kind;
  fs::path file;  // Absolute, or relative to the source's folder.
  // In a subfolder or an included folder. It is compiled only if the program may ask for it.
  bool is_shared = false;
  fs::path twin = {};  // Another file that would have the same name.
};

struct Source {
  fs::path folder;                         // Where the compilers run.
  std::vector<fs::path> include = {};      // Absolute, or relative to the folder.
  std::optional<KernelSource> alone = {};  // Then there is no program, and no other kernel.
  fs::path hidden = {};                    // If set, a folder whose path must not get into the binaries.
  // Nothing will run it. So if the program names no kernel, its kernels are what the user wants checked.
  bool is_only_built = false;

  Words include_flags() const;
};

// These throw ArgumentError.
Source program_source(const fs::path& folder, const BuildOptions& options);
Source kernel_source(const fs::path& file, const BuildOptions& options);

// Sorted by name. A name belongs to the first folder that has it.
std::vector<KernelSource> list_kernels(const Source& source);

}  // namespace tilestitch::compile
