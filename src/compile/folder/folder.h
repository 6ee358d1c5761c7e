// Turns a program folder into binaries.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <tilestitch/build.h>

#include "compile/folder/source.h"
#include "compile/jobs.h"

namespace tilestitch::compile {

struct KernelBinaries {
  std::string name;
  CoreKind kind;
  fs::path source;
  fs::path cube;    // Empty for a vector kernel.
  fs::path vector;  // Empty for a cube kernel.
  // What the compiler wrote, before any link.
  fs::path cube_object;
  fs::path vector_object;
  bool moves_tiles = false;  // A tile instruction reads or writes a tensor.
  // The program is known to ask for it. A fault of any other must wait until the program does.
  bool is_asked_for = false;
  std::string absence;  // If set, why it has no binary.
  std::string report;   // Of its inspections.
};

// The files stay in place while this object, or a copy of it, lives.
struct FolderBinaries {
  fs::path folder;                          // Of the sources. Absolute.
  fs::path program;                         // Empty for a kernel alone.
  std::vector<KernelBinaries> kernels;      // Sorted by name.
  std::map<std::string, fs::path> runtime;  // What the device itself runs, by name, if that is to go along.
  bool is_watched = false;                  // Kernels report their plain loads and stores to the checker.
  std::vector<std::shared_ptr<const PrivateFolder>> holders;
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

// Throws ArgumentError or CompileError.
FolderBinaries build_folder(const Source& source, const Toolchain& toolchain, const BuildOptions& options);

}  // namespace tilestitch::compile
