// Builds what runs on the device, with the toolkit's compilers and the compile engine's cache.
// Everything here throws Error: CompileError for a source, ArgumentError for a bad folder or option.
#pragma once

#include <tilestitch/detail/abi.h>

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

class CannToolchain {
 public:
  // The toolkit's compilers. It needs no device, and no library of CANN's.
  CannToolchain(const std::filesystem::path& toolkit, ChipId chip);

  BuiltFile build_dispatcher() const;
  DeviceRuntime build_runtime() const;
  // A library for the AICPU, from one source file.
  BuiltFile build_ops(const std::filesystem::path& source) const;
  // How the files of a program folder are built.
  compile::Toolchain for_folders() const;

 private:
  std::string tool(const char* path) const;
  Words aicpu_command() const;
  Words aicore_command(const char* core) const;
  compile::Job aicpu_job(const char* label, const std::vector<Words>& units) const;
  compile::Job dispatcher_job() const;

  std::filesystem::path toolkit_;
  ChipId chip_;
};

// Code that runs wherever it is copied to.
struct KernelCode {
  std::string text;
  uint64_t entry;  // An offset into the text.
};

// `label` names the kernel in messages.
KernelCode extract_code(std::string_view image, std::string_view entry, const std::string& label);
// Linking resolves a reference to the kernel's own data, so only the object still shows it.
void check_uses_no_data(std::string_view object, std::string_view image, const std::string& label);
detail::Signature extract_signature(std::string_view object, const std::string& label);

}  // namespace tilestitch::ascend
