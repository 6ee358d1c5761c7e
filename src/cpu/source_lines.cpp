#include "cpu/source_lines.h"

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/process.h"
#include "base/text.h"

namespace tilestitch::cpu {

std::optional<device::SourceLine> find_source_line(const Library& library, uintptr_t address) {
  if (!library.code().contains(address)) return std::nullopt;
  std::string lines;
  try {
    const std::string offset = fmt::format("{:#x}", address - library.code().base);
    lines = run_command({{"addr2line", "--inlines", "-e", library.file(), offset}}).output;
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const std::string_view line : split(lines, '\n')) {
    const auto has = [line](const char* part) { return contains(line, part); };
    if (!has("/") || has(":?") || has("/include/c++/") || has("/include/tilestitch/") ||
        has("/share/tilestitch/"))
      continue;
    const size_t colon = line.rfind(':');
    return device::SourceLine{std::string(line.substr(0, colon)), std::atoi(&line[colon + 1])};
  }
  return std::nullopt;
}

// The binary may have been built in another copy of the folder.
std::string KernelLines::within_folder(const std::string& file) const {
  std::string path = std::filesystem::path(file).lexically_normal();
  for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    std::error_code ignored;
    if (is_regular_file(folder_ / path.substr(slash + 1), ignored)) return path.substr(slash + 1);
  }
  return path;
}

device::SourceLine KernelLines::find(const void* code) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = found_.try_emplace(code, device::SourceLine{"an unknown line"});
  for (const Library& kernel : kernels_) {
    if (!is_new) break;
    if (const auto line = find_source_line(kernel, reinterpret_cast<uintptr_t>(code)))
      entry->second = {within_folder(line->file), line->number};
  }
  return entry->second;
}

}  // namespace tilestitch::cpu
