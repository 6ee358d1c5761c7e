// One file that holds a program: its binaries for some devices, and its sources for every other case.
// The format is in docs/reference/shipping.md.
#pragma once

#include "compile/folder/folder.h"
#include "compile/ship/source_tree.h"

namespace tilestitch::compile {

// What a set of binaries is good for.
struct Target {
  std::string device;  // "cpu-a5", "a2a3" or "emulated a2a3".
  std::string host;    // Its processor. Empty if the binaries run only on the NPU.
  std::string abi;     // Changes with all of ours that they rely on.
};

// Compiles for one target.
using Builder = std::function<FolderBinaries(const Source& source, const BuildOptions& options)>;

// Throws ArgumentError, CompileError, or Error if the file cannot be written. The old one then stays.
void write_program_file(const fs::path& file, const Source& source, const BuildOptions& options,
                        const std::vector<std::pair<Target, Builder>>& targets);

class ProgramFile {
 public:
  // Throws ArgumentError for a file that is damaged or too new, and for options that it cannot take.
  ProgramFile(const fs::path& file, const BuildOptions& options);
  ~ProgramFile();

  // Throws ArgumentError unless the file was built for this device and host.
  void require(const Target& target) const;

  // Its own binaries if they serve, and otherwise new ones. `special` names an option of the device that
  // needs binaries of its own, or is empty.
  FolderBinaries binaries_for(const Target& target, const std::string& special, const Builder& builder) const;

 private:
  struct Contents;

  const fs::path file_;
  std::unique_ptr<Contents> contents_;
};

}  // namespace tilestitch::compile
