// The file that TILESTITCH_EMULATOR_LOG names, for the stand-in libraries and the device process.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace tilestitch::emulator {

// Null if there is no log.
inline const char* log_path() {
  const char* path = std::getenv("TILESTITCH_EMULATOR_LOG");
  return path != nullptr && *path != '\0' ? path : nullptr;
}

// One append for each line, so that lines from several processes do not mix.
inline void log_line(const std::string& line) {
  const char* path = log_path();
  if (path == nullptr) return;
  const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file < 0 || write(file, (line + "\n").data(), line.size() + 1) < 0) std::perror(path);
  if (file >= 0) close(file);
}

}  // namespace tilestitch::emulator
