// For a front end that gives tilestitch another runtime's interface. Private: it changes between releases.
#pragma once

#include <set>

#include <tilestitch/tilestitch.h>

namespace tilestitch::detail {

// A compiler or a linker exited with an error, was killed or ran out of time.
class TILESTITCH_API CommandFailed : public CompileError {
 public:
  CommandFailed(const std::string& message, std::vector<std::filesystem::path> read)
      : CompileError(message), files_read(std::move(read)) {}

  std::vector<std::filesystem::path> files_read;  // As far as the compiler reported them.
};

// The names that each object of a program folder defines or refers to.
struct FolderSymbols {
  std::set<std::string> program;
  std::map<std::string, std::set<std::string>> kernels;
};

// As ts::build. A file whose `file_flags` hold -c is only compiled.
TILESTITCH_API FolderSymbols build_and_list_symbols(const std::filesystem::path& folder,
                                                    const BuildOptions& options, std::string_view device,
                                                    bool emulate);

// These take a tensor from Device::tensor. Addresses are the device's, and must lie within that tensor.
TILESTITCH_API void write_bytes(const Array& tensor, uint64_t address, const void* data, size_t bytes);
TILESTITCH_API void read_bytes(const Array& tensor, uint64_t address, void* data, size_t bytes);

}  // namespace tilestitch::detail
