// From an address in a program's or a kernel's machine code to its line of source.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "cpu/library.h"
#include "device/hazard.h"

namespace tilestitch::cpu {

// The innermost line that is not in a library's header, with the path that it was compiled at. It runs
// addr2line.
std::optional<device::SourceLine> find_source_line(const Library& library, uintptr_t address);

// Lines of a folder's code, named as its instructions and calls name them. Any thread may use it.
class FolderLines {
 public:
  FolderLines(std::filesystem::path folder, const std::deque<Library>& kernels)
      : folder_(std::move(folder)), kernels_(kernels) {}

  // In a kernel.
  device::SourceLine find(const void* code);

  // For each return address in the program, the line of the call and those that it was inlined at.
  std::vector<std::vector<std::string>> find_calls(const Library& program,
                                                   const std::vector<uintptr_t>& returns) const;

 private:
  std::string within_folder(const std::string& file) const;

  const std::filesystem::path folder_;
  const std::deque<Library>& kernels_;
  std::mutex mutex_;
  std::map<const void*, device::SourceLine> found_;
};

}  // namespace tilestitch::cpu
