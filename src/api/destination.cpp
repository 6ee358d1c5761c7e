#include "api/destination.h"

#include <unistd.h>

#include <cstring>
#include <fstream>

#include <fmt/core.h>

namespace tilestitch::api {

bool is_stream(const fs::path& file) {
  std::error_code ignored;
  return fs::is_other(file, ignored);
}

fs::path file_behind(const fs::path& file) {
  const fs::path target = resolved(file);
  return target.empty() ? fs::absolute(file) : target;
}

void check_writable(const fs::path& file) {
  if (is_stream(file)) return;
  const auto refuse = [&file](const std::string& reason) {
    throw ArgumentError(fmt::format("cannot write {}: {}", file.string(), reason));
  };
  const fs::path folder = file_behind(file).parent_path();
  if (is_folder(file)) refuse("it is a folder; name a file");
  if (!is_folder(folder)) refuse("there is no folder " + folder.string());
  if (access(folder.c_str(), W_OK) != 0) refuse("the folder " + folder.string() + " is read-only");
}

void write_whole(const fs::path& file, const std::string& text) {
  if (!is_stream(file)) return write_file_atomically(file_behind(file), text);
  if (!(std::ofstream(file) << text << std::flush)) {
    throw Error(fmt::format("cannot write {}: {}", file.string(), std::strerror(errno)));
  }
}

}  // namespace tilestitch::api
