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

// What a run would give.
struct Outline {
  struct Result {
    std::string name;
    Element element;
    std::vector<int64_t> shape;
    bool is_in_out;
  };

  std::vector<Result> results;  // In the order declared.
  std::vector<std::string> used_arguments;
  bool is_whole = true;  // Otherwise it ends where the program first wanted the value of a tensor.
};

struct TILESTITCH_API ProgramAccess {
  // Runs the program's own code, in its turn, but no kernel. Of a tensor only the type and the shape are
  // used, and the value if it has no axis and is in the host's memory.
  static Outline outline(const Program& program, const std::vector<Argument>& arguments,
                         const Interrupter* interrupter);
  // As far as can be told without a run.
  static bool may_write(const Program& program, const Argument& argument);
  // Equal for programs whose binaries are the same.
  static std::string digest(const Program& program);
  static ProgramState& state(const Program& program) { return *program.state_; }
  // It takes the arguments "1", "2" and so on, and "blocks".
  static Program program_of(const DeviceKernel& kernel) { return kernel.program_; }
};

// Zeroed memory of a device, which the devices of other processes on this host map. Each makes one of the
// same size, admits the others' handles, waits until all have done so, and maps them. Copies share the
// window.
class TILESTITCH_API SharedWindow {
 public:
  SharedWindow(const Device& device, uint64_t bytes);

  // All its bytes, which may be more than were asked for, as a tensor that keeps it and its mappings alive.
  Array memory() const;
  std::string handle() const;
  void admit(const std::string& handle) const;
  // The peer's window, as this device addresses it.
  uint64_t map(const std::string& handle) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// These take a tensor from Device::tensor. Addresses are the device's, and must lie within that tensor.
TILESTITCH_API void write_bytes(const Array& tensor, uint64_t address, const void* data, size_t bytes);
TILESTITCH_API void read_bytes(const Array& tensor, uint64_t address, void* data, size_t bytes);

}  // namespace tilestitch::detail
