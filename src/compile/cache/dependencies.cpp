#include "compile/cache/dependencies.h"

#include <sys/stat.h>

#include <fmt/core.h>

#include "base/files.h"
#include "base/fork.h"
#include "base/hash.h"
#include "base/text.h"

namespace tilestitch::compile {
namespace {

using Clock = std::chrono::system_clock;

// Larger files, in practice the compilers, are known by size and times. The time of the last change of status
// is among those, and no tool can set it back.
constexpr off_t kLargestFileHashed = 4 << 20;
// The coarsest clock of any file system. Two writes within one tick of it leave the same times.
constexpr auto kCoarsestTick = std::chrono::seconds(2);

Clock::time_point latest_possible_change(const struct stat& status) {
  const auto stamp =
      Clock::from_time_t(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return status.st_ctim.tv_nsec == 0 ? stamp + kCoarsestTick : stamp;
}

std::string size_and_times(const struct stat& status) {
  return fmt::format("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

// Spares a process from reading the same system headers at every request.
struct Memo {
  using Stamp = std::tuple<dev_t, ino_t, off_t, time_t, long>;
  static constexpr size_t kMostDigests = 1 << 16;

  std::unordered_map<std::string, std::pair<Stamp, std::string>> digests;
  std::string processor;
};

// Call it under fork_mutex(). It is never destroyed, since other threads go on during exit().
Memo& memo() {
  static Memo& memo = *new Memo;
  return memo;
}

std::string digest_of(const std::string& file, const struct stat& status) {
  const Memo::Stamp stamp{status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                          status.st_ctim.tv_nsec};
  {
    const std::scoped_lock lock(fork_mutex());
    const auto known = memo().digests.find(file);
    if (known != memo().digests.end() && known->second.first == stamp) return known->second.second;
  }
  const bool settled = latest_possible_change(status) + kCoarsestTick < Clock::now();
  const std::optional<std::string> bytes = try_read_file(file);
  if (!bytes) return "unreadable " + size_and_times(status);
  std::string result = digest(*bytes);
  if (settled) {
    const std::scoped_lock lock(fork_mutex());
    if (memo().digests.size() >= Memo::kMostDigests) memo().digests.clear();
    memo().digests.insert_or_assign(file, std::pair(stamp, result));
  }
  return result;
}

// The lines about the first processor that say what code it runs, on x86 and on Arm.
std::string describe_processor() {
  const std::scoped_lock lock(fork_mutex());
  if (!memo().processor.empty()) return memo().processor;
  const std::string info = try_read_file("/proc/cpuinfo").value_or("");
  std::string description;
  for (const std::string_view line : split(std::string_view(info).substr(0, info.find("\n\n")), '\n')) {
    for (const char* key : {"model", "flags", "Features", "CPU implementer", "CPU part"}) {
      if (line.starts_with(key)) description += line;
    }
  }
  return memo().processor = description;
}

}  // namespace

std::string describe_change(const std::string& dependency, const std::string& before,
                            const std::string& after) {
  const std::string name = dependency.substr(1);
  switch (kind_of(dependency)) {
    case DependencyKind::File:
    case DependencyKind::NoFolder: {
      const std::string file = name.starts_with("./") ? name.substr(2) : name;
      if (before.empty()) return file + " appeared";
      return file + (after.empty() ? " disappeared" : " changed");
    }
    case DependencyKind::Program:
      return fmt::format("the program {} changed", name);
    case DependencyKind::Variable:
      return fmt::format("the environment variable {} changed", name);
    case DependencyKind::Constant:
      return fmt::format("the constant '{}' changed", name);
    case DependencyKind::Processor:
      return "it was compiled for another processor";
    default:
      return name + " changed";
  }
}

std::string DependencyReader::value_of(const std::string& dependency, const fs::path& directory) {
  const std::string name = dependency.substr(1);
  switch (kind_of(dependency)) {
    case DependencyKind::File:
    case DependencyKind::NoFolder:
      return state_of(name.starts_with('/') || directory.empty() ? name : directory.native() + '/' + name);
    case DependencyKind::Program: {
      const std::optional<fs::path> program = find_program(name);
      return program ? state_of(*program) : "";
    }
    case DependencyKind::Variable:
      return environment(name).value_or("");
    case DependencyKind::Constant:
      return constants_.literal(name);
    case DependencyKind::Processor:
      return describe_processor();
    default:
      return "";
  }
}

const std::string& DependencyReader::state_of(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  std::string& state = entry->second;
  struct stat status {};
  if (!is_new || stat(file.c_str(), &status) != 0) return state;
  if (!S_ISREG(status.st_mode)) return state = "not a file";

  state = status.st_size > kLargestFileHashed ? size_and_times(status) : digest_of(file, status);
  last_change_ = std::max(last_change_, latest_possible_change(status));
  return state;
}

}  // namespace tilestitch::compile
