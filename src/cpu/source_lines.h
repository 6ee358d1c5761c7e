// From an address in a program's or a kernel's machine code to its line of source.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "cpu/library.h"
#include "device/hazard.h"

namespace tilestitch::cpu {

// The innermost line that is not in a library's header, with the path that it was compiled at. It runs
// addr2line.
std::optional<device::SourceLine> find_source_line(const Library& library, uintptr_t address);

// The same for the kernels of a folder, named as their instructions name them. Any thread may use it.
class KernelLines {
 public:
  KernelLines(std::filesystem::path folder, const std::deque<Library>& kernels)
      : folder_(std::move(folder)), kernels_(kernels) {}

  device::SourceLine find(const void* code);

 private:
  std::string within_folder(const std::string& file) const;

  const std::filesystem::path folder_;
  const std::deque<Library>& kernels_;
  std::mutex mutex_;
  std::map<const void*, device::SourceLine> found_;
};

}  // namespace tilestitch::cpu
