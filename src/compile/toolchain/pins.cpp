#include "compile/toolchain/pins.h"

#include <set>

#include <fmt/core.h>
#include <tilestitch/build.h>
#include <tilestitch/error.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "compile/toolchain/compiler_line.h"
#include "compile/toolchain/precompiled.h"
#include "compile/toolchain/proof.h"

namespace tilestitch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigestScheme = "xxh128:";

compile::Pin checked_pin(std::string prefix, const fs::path& folder) {
  if (prefix.ends_with('/')) prefix.pop_back();
  for (const std::string_view part : split(prefix, '/')) {
    if (!part.empty() && part != "." && part != "..") continue;
    throw ArgumentError(
        fmt::format("cannot pin '{}': a prefix is the start of a header's name, such as the "
                    "pto of <pto/pto-inst.hpp>",
                    excerpt(prefix)));
  }
  if (folder.empty() || !is_folder(folder / prefix)) {
    const bool one_too_deep = normal_path(folder).filename() == prefix && is_folder(folder);
    throw ArgumentError(
        fmt::format("cannot pin {0} to '{1}': there is no folder {2}; name the folder that holds {0}/{3}",
                    prefix, folder.string(), (folder / prefix).string(),
                    one_too_deep ? ", which is " + normal_path(folder).parent_path().string() : ""));
  }
  // Dropping "link/.." by its spelling could lead to another folder.
  return {prefix, contains(folder.native(), "..") ? resolved(folder) : normal_path(folder)};
}

}  // namespace

std::string pin_digest(const std::string& prefix, const fs::path& folder) {
  const compile::Pin pin = checked_pin(prefix, folder);
  std::string listing;
  for (const fs::path& name : list_files(pin.tree())) {
    listing += name.native() + '\0' + digest(read_file(pin.tree() / name)) + '\n';
  }
  return std::string(kDigestScheme) + digest(listing);
}

namespace compile {
namespace {

void refuse_other_content(const Pin& pin, const std::string& expected) {
  const std::string actual = pin_digest(pin.prefix, pin.folder);
  if (actual == expected) return;
  throw CompileError(
      fmt::format("{} is not what was pinned: its digest is {}, not {}; restore the folder, or "
                  "pin the new digest if the change is meant",
                  pin.tree().string(), actual, excerpt(expected)));
}

// As late as the pins still win, so that a pinned folder's other files hide as little as possible.
ptrdiff_t place_for_pins(const std::vector<Pin>& pins, const Command& command) {
  const std::vector<std::string>& words = command.arguments;
  for (ptrdiff_t at = 1; at < std::ssize(words); ++at) {
    if (words[at].starts_with('@')) return at;
    if (!words[at].starts_with("-I") || words[at - 1].starts_with("-X")) continue;
    const std::string folder =
        words[at] == "-I" && at + 1 < std::ssize(words) ? words[at + 1] : words[at].substr(2);
    const auto is_held = [&](const Pin& pin) { return is_folder(command.directory / folder / pin.prefix); };
    if (std::any_of(pins.begin(), pins.end(), is_held)) return at;
  }
  return std::ssize(words);
}

// A Clang file system overlay that shows the pinned tree in place of each rival's.
std::string overlay(const std::map<fs::path, fs::path>& pinned_by_rival) {
  const auto quoted = [](const fs::path& path) { return "'" + replace_all(path.native(), "'", "''") + "'"; };
  std::string text = "version: 0\nroots:\n";
  for (const auto& [rival, pinned] : pinned_by_rival) {
    text += fmt::format("- {{type: directory-remap, name: {}, external-contents: {}}}\n", quoted(rival),
                        quoted(pinned));
  }
  return text;
}

}  // namespace

std::vector<Pin> parse_pins(const std::map<std::string, std::string>& given) {
  std::vector<Pin> pins;
  for (const auto& [prefix, text] : given) {
    const size_t at = text.rfind("@" + std::string(kDigestScheme));
    const Pin pin = checked_pin(prefix, text.substr(0, at));
    for (const Pin& other : pins) {
      if (!is_within(pin.prefix, other.prefix)) continue;
      throw ArgumentError(fmt::format("the pins {} and {} overlap; keep one", other.prefix, pin.prefix));
    }
    if (at != std::string::npos) refuse_other_content(pin, text.substr(at + 1));
    pins.push_back(pin);
  }
  // A folder that also holds another pin's prefix must come after that pin's folder.
  const auto prefixes_held = [all = pins](const Pin& pin) {
    return std::count_if(all.begin(), all.end(),
                         [&](const Pin& other) { return is_folder(pin.folder / other.prefix); });
  };
  std::stable_sort(pins.begin(), pins.end(),
                   [&](const Pin& a, const Pin& b) { return prefixes_held(a) < prefixes_held(b); });
  return pins;
}

Probe probe_compiler(Command command, const fs::path& scratch, const std::atomic<bool>& stop) {
  const CompilerLine line(command.arguments, command.directory);
  std::string empty;
  if (!line.sources.empty()) {
    empty = scratch / ("probe" + fs::path(line.sources[0]).extension().native());
    write_file(empty, "");
  }
  command.arguments = line.flags_for(empty);
  command.arguments.insert(command.arguments.end(), {"-E", "-v", "-w", "-MD", "-MF", scratch / "probe.d",
                                                     "-o", scratch / "probe.out"});
  command.capture = true;
  command.environment.emplace_back("LANGUAGE=C");
  std::string output = run_command(command, stop).output;
  const bool is_clang = contains(output, " -cc1 ");
  return {extract_search_path(output), parse_dependencies(try_read_file(scratch / "probe.d").value_or("")),
          is_clang};
}

SearchPath apply_pins(const std::vector<Pin>& pins, Command& command, const fs::path& scratch,
                      const std::atomic<bool>& stop) {
  std::vector<std::string>& arguments = command.arguments;
  auto position = arguments.begin() + place_for_pins(pins, command);
  for (const Pin& pin : pins) position = arguments.insert(position, "-I" + pin.folder.native()) + 1;

  Probe probe = probe_compiler(command, scratch, stop);
  std::set<fs::path> pinned_folders;
  for (const Pin& pin : pins) pinned_folders.insert(resolved(pin.folder));
  std::map<fs::path, fs::path> unmoved;
  for (const Pin& pin : pins) {
    const auto is_rival = [&](const fs::path& folder) {
      return is_folder(command.directory / folder / pin.prefix) &&
             !pinned_folders.contains(resolved(command.directory / folder));
    };
    // A folder named by both -I and -isystem is searched with the system's, after every -I.
    for (const std::string& folder : probe.search.angled) {
      if (resolved(command.directory / folder) == resolved(pin.folder)) break;
      if (is_rival(folder)) arguments.insert(arguments.end(), {"-isystem", folder});
    }
    for (const std::string& folder : probe.search.quoted) {
      if (!is_rival(folder)) continue;
      arguments.insert(arguments.end(), {"-isystem", folder});  // Enough for GCC.
      unmoved[normal_path(command.directory / folder) / pin.prefix] = pin.tree();
    }
    for (const Stray& stray : find_strays(pin, probe.forced, probe.search, command.directory)) {
      unmoved[stray.folder / pin.prefix] = pin.tree();
    }
  }
  if (probe.is_clang && !unmoved.empty()) {
    write_file(scratch / "overlay.yaml", overlay(unmoved));
    arguments.insert(arguments.end(), {"-ivfsoverlay", scratch / "overlay.yaml"});
  }
  const CompilerLine line(arguments, command.directory);
  if (!probe.is_clang && !find_precompiled_header(line, probe.search, command.directory).empty()) {
    arguments.emplace_back("-no-integrated-cpp");  // On its own, the preprocessor reads the real headers.
  }
  return std::move(probe.search);
}

}  // namespace compile
}  // namespace tilestitch
