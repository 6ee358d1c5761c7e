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
Descriptor try_open(const std::filesystem::path& path, int flags, mode_t mode = 0666);

inline constexpr size_t kAnySize = SIZE_MAX;

// Nothing, with errno set, if the file cannot be read or holds more than `limit` bytes.
std::optional<std::string> try_read_file(const std::filesystem::path& path, size_t limit = kAnySize);
std::string read_file(const std::filesystem::path& path, size_t limit = kAnySize);

// `mode` is that of a new file, before the umask.
void write_file(const std::filesystem::path& path, std::string_view bytes, mode_t mode = 0666);

// How the name of a file begins until write_file_atomically has finished it.
inline constexpr std::string_view kDraftPrefix = ".tilestitch-draft-";

// Readers see the old content or the new. A failure leaves the old.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes, mode_t mode = 0666);

// The names in `folder`, in no order. Nothing, with errno set, if it cannot be read. Unlike libstdc++'s
// iterators, this does not end the process when memory runs out.
std::optional<std::vector<std::string>> try_list_folder(const std::filesystem::path& folder);

// The files below `folder`, relative to it and sorted. Links are followed. There are limits on count and
// depth.
std::vector<std::filesystem::path> list_files(
    const std::filesystem::path& folder,
    const std::function<bool(const std::filesystem::path&)>& skip_folder = {});

// Whether `path` is `folder` or lies below it. Only the spelling counts; both must be in normal form.
bool is_within(std::string_view path, std::string_view folder);

// Absolute, in normal form and without a final slash. Links are not followed.
std::filesystem::path normal_path(const std::filesystem::path& path);

// With all links followed. Empty if there is no such file.
std::filesystem::path resolved(const std::filesystem::path& path);

bool is_folder(const std::filesystem::path& path);

// The executable file that a shell would run for `name`, as an absolute path.
std::optional<std::filesystem::path> find_program(const std::string& name);

// $TMPDIR, or /tmp.
std::filesystem::path temporary_root();

// A folder that is removed with this object. It stays locked meanwhile, which tells it from one whose owner
// was killed.
class PrivateFolder {
 public:
  // A path in `parent` that nobody else will choose. Nothing is created.
  static std::filesystem::path choose(const std::filesystem::path& parent);
  static bool is_one(const std::filesystem::path& path);
  // Removes the folders in `parent` whose owners are gone.
  static void remove_abandoned(const std::filesystem::path& parent);

  explicit PrivateFolder(std::filesystem::path chosen = choose(temporary_root()));
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
  pid_t owner_ = getpid();  // A forked child leaves the folder to its parent.
};

}  // namespace tilestitch
