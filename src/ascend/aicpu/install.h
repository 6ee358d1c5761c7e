// Puts files into the one folder of the device that is writable and that CANN loads libraries from.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <string_view>

namespace tilestitch::ascend {

inline constexpr char kInstallFolder[] = "/usr/lib64/aicpu_kernels/0/aicpu_kernels_device/";

// Writes a file whose path starts with `prefix` and that nobody else is writing. Returns its path, or an
// empty one with errno set.
inline std::string write_private_file(const std::string& prefix, std::string_view bytes) {
  std::string path;
  int file = -1;
  for (int attempt = 0; file < 0; ++attempt) {
    path = prefix + ".tmp." + std::to_string(getpid()) + "." + std::to_string(attempt);
    file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755);
    if (file < 0 && errno != EEXIST) return {};
  }
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) break;
    if (written > 0) bytes.remove_prefix(written);
  }
  if (close(file) == 0 && bytes.empty()) return path;
  unlink(path.c_str());
  return {};
}

// Readers see the old file or the whole new one.
inline bool install(const std::string& name, std::string_view bytes) {
  const std::string path = kInstallFolder + name;
  const std::string written = write_private_file(path, bytes);
  if (written.empty()) return false;
  if (rename(written.c_str(), path.c_str()) == 0) return true;
  unlink(written.c_str());
  return false;
}

}  // namespace tilestitch::ascend
