#include "compile/pins.h"

#include <set>

#include <fmt/core.h>
#include <tilestitch/build.h>
#include <tilestitch/error.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "compile/compiler_line.h"

namespace tilestitch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigestScheme = "xxh128:";

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

// Empty if there is no such file.
fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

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
  for (const fs::path& name : list_files(pin.folder / pin.prefix)) {
    listing += name.native() + '\0' + digest(read_file(pin.folder / pin.prefix / name)) + '\n';
  }
  return std::string(kDigestScheme) + digest(listing);
}

namespace compile {
namespace {

// A header of a pinned prefix that lies in folder/prefix/ instead.
struct Stray {
  std::string name;  // As it is included: the prefix and the rest.
  fs::path folder;
};

// Whether a file in `folder` reaches for `name` beside itself, which no search path can prevent.
bool is_included_from(const fs::path& folder, const std::string& name, const std::vector<fs::path>& read) {
  return std::any_of(read.begin(), read.end(), [&](const fs::path& file) {
    return file.parent_path() == folder && contains(try_read_file(file).value_or(""), '"' + name + '"');
  });
}

std::vector<Stray> find_strays(const Pin& pin, const std::vector<std::string>& spelled,
                               const SearchPath& search, const fs::path& directory) {
  const fs::path pinned = resolved(pin.folder / pin.prefix);
  std::vector<std::pair<fs::path, fs::path>> rivals;  // A searched folder, and where its prefix really lies.
  for (const std::string& folder : search.all()) {
    const fs::path tree = resolved(directory / folder / pin.prefix);
    if (!tree.empty() && tree != pinned) rivals.emplace_back(normal_path(directory / folder), tree);
  }
  std::vector<fs::path> read;
  read.reserve(spelled.size());
  for (const std::string& file : spelled) read.push_back(normal_path(directory / file));

  const std::string marker = "/" + pin.prefix + "/";
  std::vector<Stray> strays;
  for (size_t index = 1; index < read.size(); ++index) {
    const std::string& file = read[index].native();
    const fs::path real = resolved(directory / spelled[index]);
    if (is_within(real.native(), pinned.native()) || is_within(file, (pin.folder / pin.prefix).native()))
      continue;

    const auto rival = std::find_if(rivals.begin(), rivals.end(), [&](const auto& candidate) {
      return is_within(real.native(), candidate.second.native());
    });
    if (rival != rivals.end()) {
      const std::string name = pin.prefix / real.lexically_relative(rival->second);
      // An overlay acts only on the spelling that the compiler used.
      strays.push_back({name, file.ends_with('/' + name)
                                  ? fs::path(file.substr(0, file.size() - name.size() - 1))
                                  : rival->first});
      continue;
    }
    // A project may itself lie in a folder named like the prefix, so the name alone does not condemn a file.
    for (size_t at = file.find(marker); at != std::string::npos; at = file.find(marker, at + 1)) {
      const Stray stray{file.substr(at + 1), file.substr(0, at)};
      const bool searched = std::any_of(rivals.begin(), rivals.end(), [&](const auto& candidate) {
        return candidate.first == stray.folder;
      });
      const fs::path twin = resolved(pin.folder / stray.name);
      if (!twin.empty() && twin == real) break;
      if (!search.reported || searched || !twin.empty() || is_included_from(stray.folder, stray.name, read)) {
        strays.push_back(stray);
        break;
      }
    }
  }
  return strays;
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
    if (const std::string actual = at == std::string::npos ? "" : pin_digest(pin.prefix, pin.folder);
        !actual.empty() && actual != text.substr(at + 1)) {
      throw CompileError(
          fmt::format("{} is not what was pinned: its digest is {}, not {}; restore the folder, or "
                      "pin the new digest if the change is meant",
                      (pin.folder / pin.prefix).string(), actual, excerpt(text.substr(at + 1))));
    }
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
      unmoved[normal_path(command.directory / folder) / pin.prefix] = pin.folder / pin.prefix;
    }
    for (const Stray& stray : find_strays(pin, probe.forced, probe.search, command.directory)) {
      unmoved[stray.folder / pin.prefix] = pin.folder / pin.prefix;
    }
  }
  if (probe.is_clang && !unmoved.empty()) {
    write_file(scratch / "overlay.yaml", overlay(unmoved));
    arguments.insert(arguments.end(), {"-ivfsoverlay", scratch / "overlay.yaml"});
  }
  return std::move(probe.search);
}

void prove_pins(const std::vector<Pin>& pins, const std::vector<std::string>& read, const SearchPath& search,
                const fs::path& directory) {
  for (const Pin& pin : pins) {
    const std::vector<Stray> strays = find_strays(pin, read, search, directory);
    if (strays.empty()) continue;
    const Stray& stray = strays[0];
    throw CompileError(fmt::format(
        "{} read {} from {}, but {} is pinned to {}: {}", read[0], stray.name, stray.folder.string(),
        pin.prefix, pin.folder.string(),
        resolved(pin.folder / stray.name).empty()
            ? "the pinned folder has no such header; pin a version that has it, or do not include it"
            : "it is included by its path or lies beside the file that includes it, so no search order "
              "helps; "
              "include it with <...>, or move that copy away"));
  }
}

}  // namespace compile
}  // namespace tilestitch
