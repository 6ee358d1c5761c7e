// Builds what runs on the device, with the toolkit's compilers and the compile engine's cache.
// Everything here throws Error: CompileError for a source, ArgumentError for a bad folder or option.
#pragma once

#include "base/words.h"
#include "compile/folder/folder.h"
#include "device/chips.h"

namespace tilestitch::ascend {

// The files stay in place while `folder` does.
struct BuiltFile {
  std::filesystem::path path;
  std::shared_ptr<const PrivateFolder> folder;
};

struct DeviceRuntime {
  BuiltFile dispatcher;
  BuiltFile runtime;
  BuiltFile executor;
};

// Whether it is the stand-in toolkit of any installation.
bool is_emulated(const std::filesystem::path& toolkit);

class CannToolchain {
 public:
  // The toolkit's compilers. It needs no device, and no library of CANN's.
  CannToolchain(const std::filesystem::path& toolkit, ChipId chip);

  BuiltFile build_dispatcher() const;
  // Of the options, only the callbacks count.
  DeviceRuntime build_runtime(const BuildOptions& options = {}) const;
  // A library for the AICPU, from one source file.
  BuiltFile build_ops(const std::filesystem::path& source) const;
  // How the files of a program folder are built.
  compile::Toolchain for_folders() const;
  // Builds them with clang's check, which refuses or warns of kernels that a chip would not run.
  compile::FolderBinaries build_folder(const compile::Source& source, const BuildOptions& options) const;

 private:
  std::string tool(const char* path) const;
  Words aicpu_command() const;
  Words aicore_command(const char* core) const;
  compile::Job aicpu_job(const char* label, const std::vector<Words>& units) const;
  compile::Job dispatcher_job() const;

  std::filesystem::path toolkit_;
  ChipId chip_;
};

}  // namespace tilestitch::ascend
