#include "compile/toolchain/search_order.h"

#include <map>
#include <set>

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "compile/toolchain/directives.h"

namespace tilestitch::compile {
namespace {

// The last place where the pins' -I still wins, so that a pinned folder's other files shadow the least.
ptrdiff_t place_for_pins(const std::vector<Pin>& pins, const Command& command) {
  const Words& words = command.arguments;
  for (ptrdiff_t at = 1; at < std::ssize(words); ++at) {
    if (words[at].starts_with('@')) return at;
    if (!words[at].starts_with("-I") || words[at - 1].starts_with("-X")) continue;
    const std::string folder =
        words[at] == "-I" && at + 1 < std::ssize(words) ? words[at + 1] : words[at].substr(2);
    const auto is_held = [&](const Pin& pin) { return is_folder(command.directory / folder / pin.prefix); };
    if (std::ranges::any_of(pins, is_held)) return at;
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

Probe probe_compiler(Command command, const fs::path& scratch, const std::atomic<bool>& stop) {
  const CompilerLine line(command.arguments, command.directory);
  std::string empty;
  if (!line.sources.empty()) {
    empty = scratch / ("probe" + fs::path(line.sources[0]).extension().native());
    write_file(empty, "");
  }
  command.arguments = line.flags_for(empty);
  command.arguments += {"-E", "-v", "-w", "-MD", "-MF", scratch / "probe.d", "-o", scratch / "probe.out"};
  command.capture = true;
  command.environment.emplace_back("LANGUAGE=C");
  std::string output = run_command(command, stop).output;
  const bool is_clang = contains(output, " -cc1 ");
  return {extract_search_path(output), parse_dependencies(try_read_file(scratch / "probe.d").value_or("")),
          is_clang};
}

fs::path find_precompiled_header(const CompilerLine& line, const SearchPath& search,
                                 const fs::path& directory) {
  // Only a header that the command or the source itself includes can be precompiled.
  Words names = line.values_of("-include");
  Words folders = search.all();
  folders.emplace_back(".");
  for (const std::string& source : line.sources) {
    std::error_code ignored;
    if (!fs::is_regular_file(directory / source, ignored)) continue;  // A pipe can be read only once.
    names += scan_directives(try_read_file(directory / source).value_or("")).included;
    folders.push_back(fs::path(source).parent_path());
  }
  for (const std::string& name : names) {
    for (const std::string& folder : folders) {
      fs::path found = resolved(directory / folder / (name + ".gch"));
      if (!found.empty()) return found;
    }
  }
  return {};
}

SearchPath apply_pins(const std::vector<Pin>& pins, Command& command, const fs::path& scratch,
                      const std::atomic<bool>& stop) {
  Words& arguments = command.arguments;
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
      if (is_rival(folder)) arguments += {"-isystem", folder};
    }
    for (const std::string& folder : probe.search.quoted) {
      if (!is_rival(folder)) continue;
      arguments += {"-isystem", folder};  // Enough for GCC.
      unmoved[normal_path(command.directory / folder) / pin.prefix] = pin.tree();
    }
    for (const Stray& stray : find_strays(pin, probe.forced, probe.search, command.directory)) {
      unmoved[stray.folder / pin.prefix] = pin.tree();
    }
  }
  if (probe.is_clang && !unmoved.empty()) {
    write_file(scratch / "overlay.yaml", overlay(unmoved));
    arguments += {"-ivfsoverlay", scratch / "overlay.yaml"};
  }
  const CompilerLine line(arguments, command.directory);
  if (!probe.is_clang && !find_precompiled_header(line, probe.search, command.directory).empty()) {
    arguments.emplace_back("-no-integrated-cpp");  // On its own, the preprocessor reads the real headers.
  }
  return std::move(probe.search);
}

}  // namespace tilestitch::compile
