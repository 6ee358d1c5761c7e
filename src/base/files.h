// Files, read and written whole. Failures are thrown as Error, with the path and the system's reason.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tilestitch/error.h>

#include "base/descriptor.h"

namespace tilestitch {

namespace fs = std::filesystem;

// The process has run out of descriptors, memory or threads. That says nothing about a file, so even the
// functions that only try throw it, and it must not be taken for a fault of the user's input.
class ShortageError : public Error {
 public:
  using Error::Error;
};

// Throws Error or ShortageError: "cannot <action> <subject>: <the reason in errno>".
[[noreturn]] void throw_system_error(std::string_view action, const std::string& subject);
// The same, but only if errno tells of a shortage.
void throw_if_shortage(std::string_view action, const std::string& subject);

// Empty, with errno set, if it cannot be opened. Programs that we start do not inherit it.
Descriptor try_open(const fs::path& path, int flags, mode_t mode = 0666);

// Nothing, with errno set, if the file cannot be read or holds more than `limit` bytes.
std::optional<std::string> try_read_file(const fs::path& path, size_t limit = SIZE_MAX);
std::string read_file(const fs::path& path, size_t limit = SIZE_MAX);

// `mode` is that of a new file, before the umask.
void write_file(const fs::path& path, std::string_view bytes, mode_t mode = 0666);

// How the name of a file begins until write_file_atomically has finished it.
inline constexpr std::string_view kDraftPrefix = ".tilestitch-draft-";

// Readers see the old content or the new. A failure leaves the old.
void write_file_atomically(const fs::path& path, std::string_view bytes, mode_t mode = 0666);

// The names in `folder`, in no order. Nothing, with errno set, if it cannot be read. Unlike libstdc++'s
// iterators, this does not end the process when memory runs out.
std::optional<std::vector<std::string>> try_list_folder(const fs::path& folder);

// The files below `folder`, relative to it and sorted. Links are followed. There are limits on count and
// depth.
std::vector<fs::path> list_files(const fs::path& folder,
                                 const std::function<bool(const fs::path&)>& skip_folder = {});

// Whether `path` is `folder` or lies below it. Only the spelling counts; both must be in normal form.
bool is_within(std::string_view path, std::string_view folder);

// Absolute, in normal form and without a final slash. Links are not followed.
fs::path normal_path(const fs::path& path);

// With all links followed. Empty if there is no such file.
fs::path resolved(const fs::path& path);

bool is_folder(const fs::path& path);

// The executable file that a shell would run for `name`, as an absolute path.
std::optional<fs::path> find_program(const std::string& name);

// $TMPDIR, or /tmp.
fs::path temporary_root();

// A folder that is removed with this object. It stays locked meanwhile, which tells it from one whose owner
// was killed.
class PrivateFolder {
 public:
  // A path in `parent` that nobody else will choose. Nothing is created.
  static fs::path choose(const fs::path& parent);
  static bool is_one(const fs::path& path);
  // Removes the folders in `parent` whose owners are gone.
  static void remove_abandoned(const fs::path& parent);

  explicit PrivateFolder(fs::path chosen = choose(temporary_root()));
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Descriptor lock_;
  pid_t owner_ = getpid();  // A forked child leaves the folder to its parent.
};

}  // namespace tilestitch
