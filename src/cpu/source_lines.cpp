#include "cpu/source_lines.h"

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/process.h"
#include "base/text.h"

namespace tilestitch::cpu {
namespace {

struct Frame {
  std::string function;
  device::SourceLine line;
};

bool is_users(std::string_view place) {
  const auto has = [place](const char* part) { return contains(place, part); };
  return has("/") && !has(":?") && !has("/include/c++/") && !has("/include/tilestitch/") &&
         !has("/share/tilestitch/");
}

// For each address, the user's functions that it lies in, the innermost first. Without addr2line, nothing.
std::vector<std::vector<Frame>> frames_at(const Library& library, const std::vector<uintptr_t>& addresses) {
  Words command = {"addr2line", "--addresses", "--functions", "--inlines", "-e", library.file()};
  for (const uintptr_t address : addresses)
    command.push_back(fmt::format("{:#x}", address - library.code().base));
  std::string output;
  try {
    output = run_command({command}).output;
  } catch (const Error&) {
    return {};
  }
  std::vector<std::vector<Frame>> frames;
  const std::vector<std::string_view> lines = split(output, '\n');
  for (size_t index = 0; index + 1 < lines.size(); ++index) {
    if (lines[index].starts_with("0x")) {
      frames.emplace_back();
    } else if (!frames.empty()) {
      const std::string_view function = lines[index], place = lines[++index];
      const size_t colon = place.rfind(':');
      if (!is_users(place)) continue;
      frames.back().push_back(
          {std::string(function), {std::string(place.substr(0, colon)), std::atoi(&place[colon + 1])}});
    }
  }
  frames.resize(addresses.size());
  return frames;
}

}  // namespace

std::optional<device::SourceLine> find_source_line(const Library& library, uintptr_t address) {
  if (!library.code().contains(address)) return std::nullopt;
  const std::vector<std::vector<Frame>> frames = frames_at(library, {address});
  if (frames.empty() || frames[0].empty()) return std::nullopt;
  return frames[0][0].line;
}

std::vector<std::vector<std::string>> FolderLines::find_calls(const Library& program,
                                                              const std::vector<uintptr_t>& returns) const {
  std::vector<uintptr_t> calls = returns;
  for (uintptr_t& address : calls) --address;
  std::vector<std::vector<std::string>> found;
  for (const std::vector<Frame>& frames : frames_at(program, calls)) {
    std::vector<std::string>& lines = found.emplace_back();
    for (const auto& [function, line] : frames) {
      // That one is TILESTITCH_PROGRAM's, and calls the body.
      if (function != "tilestitch_program")
        lines.push_back(device::SourceLine{within_folder(line.file), line.number}.text());
    }
  }
  return found;
}

// The binary may have been built in another copy of the folder.
std::string FolderLines::within_folder(const std::string& file) const {
  std::string path = std::filesystem::path(file).lexically_normal();
  for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    std::error_code ignored;
    if (is_regular_file(folder_ / path.substr(slash + 1), ignored)) return path.substr(slash + 1);
  }
  return path;
}

device::SourceLine FolderLines::find(const void* code) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = found_.try_emplace(code, device::SourceLine{"an unknown line"});
  if (!is_new) return entry->second;
  for (const Library& kernel : kernels_) {
    if (const auto line = find_source_line(kernel, reinterpret_cast<uintptr_t>(code)))
      entry->second = {within_folder(line->file), line->number};
  }
  return entry->second;
}

}  // namespace tilestitch::cpu
