#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "base/fork.h"
#include "base/hash.h"
#include "base/text.h"

namespace tilestitch {
namespace {

constexpr std::string_view kPrivatePrefix = "tilestitch-private-";

std::string random_name() {
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) throw_system_error("draw", "a random file name");
  return fmt::format("{:016x}", bits);
}

std::string prefix_for_this_host() {
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  return fmt::format("{}{}-", kPrivatePrefix, digest(host).substr(0, 6));
}

bool is_at(int file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

bool try_write_file(const fs::path& path, std::string_view bytes, mode_t mode) {
  Descriptor file = try_open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
  if (!file) return false;
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.number(), bytes.data(), bytes.size()));
    if (written < 0) break;
    bytes.remove_prefix(written);
  }
  return close(file.release()) == 0 && bytes.empty();
}

bool is_executable_file(const fs::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

// As much as it can. Unlike fs::remove_all, it never throws.
void remove_tree(const fs::path& folder) {
  constexpr int kMostOpenFolders = 8;
  const auto remove_one = [](const char* path, const struct stat*, int, FTW*) {
    std::remove(path);
    return 0;
  };
  nftw(folder.c_str(), remove_one, kMostOpenFolders, FTW_DEPTH | FTW_PHYS);
}

// Null if the error is no shortage.
const char* remedy_for_shortage(int reason) {
  switch (reason) {
    case EMFILE:
    case ENFILE:
      return "close some files, or raise the limit (ulimit -n)";
    case ENOMEM:
      return "free some memory, or raise the limit (ulimit -v)";
    case EAGAIN:
      return "end some threads or processes, or raise the limit (ulimit -u)";
    default:
      return nullptr;
  }
}

}  // namespace

void throw_system_error(std::string_view action, const std::string& subject) {
  const int reason = errno;
  const std::string message =
      fmt::format("cannot {} {}: {}", action, subject, std::generic_category().message(reason));
  const char* remedy = remedy_for_shortage(reason);
  if (remedy == nullptr) throw Error(message);
  throw ShortageError(message + "; " + remedy, reason == ENOMEM ? ErrorCode::OutOfMemory : ErrorCode::Other);
}

void throw_if_shortage(std::string_view action, const std::string& subject) {
  if (remedy_for_shortage(errno) != nullptr) throw_system_error(action, subject);
}

Descriptor try_open(const fs::path& path, int flags, mode_t mode) {
  Descriptor file(static_cast<int>(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, mode))));
  if (!file) throw_if_shortage("open", path.native());
  return file;
}

std::optional<std::string> try_read_file(const fs::path& path, size_t limit) {
  const Descriptor file = try_open(path, O_RDONLY);
  struct stat status {};
  if (!file || fstat(file.number(), &status) != 0) return std::nullopt;
  std::string bytes;
  size_t filled = 0;
  // A pipe has no size, and a file may grow, so only the end of the data ends the loop.
  const size_t expected = status.st_size;
  while (std::max(expected, filled) <= limit) {
    if (filled == bytes.size()) bytes.resize(std::max(expected + 1, 2 * filled));
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.number(), &bytes[filled], bytes.size() - filled));
    if (count < 0) return std::nullopt;
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
    filled += count;
  }
  errno = EFBIG;
  return std::nullopt;
}

std::string read_file(const fs::path& path, size_t limit) {
  std::optional<std::string> bytes = try_read_file(path, limit);
  if (bytes) return std::move(*bytes);
  if (errno == EFBIG) throw Error(fmt::format("{} is over the limit of {} bytes", path.string(), limit));
  throw_system_error("read", path);
}

void write_file(const fs::path& path, std::string_view bytes, mode_t mode) {
  if (!try_write_file(path, bytes, mode)) throw_system_error("write", path);
}

void write_file_atomically(const fs::path& path, std::string_view bytes, mode_t mode) {
  const fs::path draft = path.parent_path() / (std::string(kDraftPrefix) + random_name());
  if (try_write_file(draft, bytes, mode) && rename(draft.c_str(), path.c_str()) == 0) return;
  const int reason = errno;
  unlink(draft.c_str());
  errno = reason;
  throw_system_error("write", path);
}

std::optional<std::vector<std::string>> try_list_folder(const fs::path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  std::vector<std::string> names;
  while (stream) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr && errno == 0) return names;
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  throw_if_shortage("list", folder);
  return std::nullopt;
}

std::vector<fs::path> list_files(const fs::path& folder,
                                 const std::function<bool(const fs::path&)>& skip_folder) {
  constexpr size_t kMostEntries = 200'000;
  constexpr int kDeepest = 32;
  std::vector<fs::path> files;
  size_t entries = 0;
  for (std::vector<fs::path> pending(1); !pending.empty();) {
    const fs::path below = std::move(pending.back());
    pending.pop_back();
    const std::optional<std::vector<std::string>> names = try_list_folder(folder / below);
    if (!names) throw_system_error("list", folder / below);
    entries += names->size();
    if (entries > kMostEntries || std::distance(below.begin(), below.end()) > kDeepest) {
      throw Error(
          fmt::format("{} is over the limit of {} files, {} folders deep; does a link in it form a loop?",
                      folder.string(), kMostEntries, kDeepest));
    }
    for (const std::string& name : *names) {
      const fs::path path = folder / below / name;
      std::error_code dangling;
      const fs::file_status status = fs::status(path, dangling);
      if (fs::is_regular_file(status)) files.push_back(below / name);
      if (fs::is_directory(status) && !(skip_folder && skip_folder(path))) pending.push_back(below / name);
    }
  }
  std::ranges::sort(files);
  return files;
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

fs::path normal_path(const fs::path& path) {
  const fs::path normal = fs::absolute(path.empty() ? "." : path).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

fs::path resolved(const fs::path& path) {
  char buffer[PATH_MAX];
  if (realpath(path.c_str(), buffer) != nullptr) return buffer;
  throw_if_shortage("resolve", path);
  return {};
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::optional<fs::path> find_program(const std::string& name) {
  if (contains(name, "/")) return is_executable_file(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  const std::string folders = environment("PATH").value_or("/usr/bin:/bin");
  for (const std::string_view folder : split(folders, ':')) {
    const fs::path candidate = fs::path(folder) / name;
    if (is_executable_file(candidate)) return fs::absolute(candidate);
  }
  return std::nullopt;
}

fs::path temporary_root() {
  const std::string chosen = environment("TMPDIR").value_or("");
  return normal_path(chosen.empty() ? "/tmp" : chosen);
}

fs::path PrivateFolder::choose(const fs::path& parent) {
  return parent / (prefix_for_this_host() + random_name());
}

bool PrivateFolder::is_one(const fs::path& path) {
  return path.filename().native().starts_with(kPrivatePrefix);
}

void PrivateFolder::remove_abandoned(const fs::path& parent) {
  // On a shared file system the lock of another host cannot be seen, so only age speaks against its folders.
  constexpr time_t kSecondsForOtherHosts = 30 * 24 * 3600;
  const std::string ours = prefix_for_this_host();
  for (const std::string& name : try_list_folder(parent).value_or(std::vector<std::string>())) {
    if (!name.starts_with(kPrivatePrefix)) continue;
    const fs::path path = parent / name;
    UninheritedDescriptor folder;
    {
      const std::scoped_lock lock(fork_mutex());
      folder.adopt(try_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
    }
    struct stat status {};
    if (!folder || fstat(folder.number(), &status) != 0 || status.st_uid != geteuid()) continue;
    if (!name.starts_with(ours) && status.st_mtime + kSecondsForOtherHosts > time(nullptr)) continue;
    const bool has_owner = flock(folder.number(), LOCK_EX | LOCK_NB) != 0;
    if (!has_owner && is_at(folder.number(), path)) remove_tree(path);
  }
}

PrivateFolder::PrivateFolder(fs::path chosen) : path_(std::move(chosen)) {
  // Until it is locked, the folder looks abandoned and may be removed.
  do {
    if (mkdir(path_.c_str(), 0700) != 0) {
      const int reason = errno;
      const bool is_temporary = path_.parent_path() == temporary_root();
      throw Error(fmt::format("cannot make a folder in {}: {}{}", path_.parent_path().string(),
                              std::generic_category().message(reason),
                              is_temporary ? "; set TMPDIR to a writable folder" : ""));
    }
    lock_ = Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (const int reason = errno; !lock_ && reason != ENOENT) {
      rmdir(path_.c_str());
      errno = reason;
      throw_system_error("open", path_);
    }
    TEMP_FAILURE_RETRY(flock(lock_.number(), LOCK_SH));  // Where this fails, so does remove_abandoned's lock.
  } while (!is_at(lock_.number(), path_));
}

PrivateFolder::~PrivateFolder() {
  if (getpid() == owner_) remove_tree(path_);
}

}  // namespace tilestitch
