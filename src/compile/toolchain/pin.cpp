#include "compile/toolchain/pin.h"

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/files.h"
#include "base/text.h"

namespace tilestitch::compile {
namespace {

// A searched folder that has its own copy of the pinned prefix.
struct Rival {
  fs::path folder;
  fs::path tree;  // Where that copy really lies.
};

class StrayFinder {
 public:
  StrayFinder(const Pin& pin, const Words& read, const SearchPath& search, const fs::path& directory)
      : pin_(pin), pinned_tree_(resolved(pin.tree())), search_is_known_(search.reported) {
    for (const std::string& folder : search.all()) {
      const fs::path tree = resolved(directory / folder / pin.prefix);
      if (!tree.empty() && tree != pinned_tree_) rivals_.push_back({normal_path(directory / folder), tree});
    }
    for (const std::string& file : read) read_.push_back(normal_path(directory / file));
  }

  std::optional<Stray> judge(const fs::path& header) const {
    const std::string spelled = normal_path(header);
    const fs::path real = resolved(header);
    if (is_within(real.native(), pinned_tree_.native()) || is_within(spelled, pin_.tree().native())) {
      return std::nullopt;
    }
    for (const Rival& rival : rivals_) {
      if (!is_within(real.native(), rival.tree.native())) continue;
      const std::string name = pin_.prefix / real.lexically_relative(rival.tree);
      if (!spelled.ends_with('/' + name)) return Stray{name, rival.folder};
      // An overlay acts only on the spelling that the compiler used.
      return Stray{name, spelled.substr(0, spelled.size() - name.size() - 1)};
    }
    return judge_by_name(spelled, real);
  }

 private:
  // A project may itself lie in a folder named like the prefix, so the name alone does not condemn a file.
  std::optional<Stray> judge_by_name(const std::string& spelled, const fs::path& real) const {
    const std::string marker = "/" + pin_.prefix + "/";
    for (size_t at = spelled.find(marker); at != std::string::npos; at = spelled.find(marker, at + 1)) {
      Stray stray{spelled.substr(at + 1), spelled.substr(0, at)};
      const fs::path twin = resolved(pin_.folder / stray.name);
      if (!twin.empty() && twin == real) break;  // The pinned folder links to it.
      if (!twin.empty() || may_be_searched(stray.folder) || is_included_from_beside(stray)) return stray;
    }
    return std::nullopt;
  }

  bool may_be_searched(const fs::path& folder) const {
    return !search_is_known_ || std::ranges::count(rivals_, folder, &Rival::folder) > 0;
  }

  // No search path can prevent that.
  bool is_included_from_beside(const Stray& stray) const {
    const std::string quoted = '"' + stray.name + '"';
    return std::ranges::any_of(read_, [&](const fs::path& file) {
      return file.parent_path() == stray.folder && contains(try_read_file(file).value_or(""), quoted);
    });
  }

  const Pin& pin_;
  fs::path pinned_tree_;
  bool search_is_known_;
  std::vector<Rival> rivals_;
  std::vector<fs::path> read_;
};

}  // namespace

std::vector<Stray> find_strays(const Pin& pin, const Words& read, const SearchPath& search,
                               const fs::path& directory) {
  const StrayFinder finder(pin, read, search, directory);
  std::vector<Stray> strays;
  for (size_t index = 1; index < read.size(); ++index) {
    if (std::optional<Stray> stray = finder.judge(directory / read[index]))
      strays.push_back(std::move(*stray));
  }
  return strays;
}

void prove_pins(const std::vector<Pin>& pins, const Words& read, const SearchPath& search,
                const fs::path& directory) {
  for (const Pin& pin : pins) {
    const std::vector<Stray> strays = find_strays(pin, read, search, directory);
    if (strays.empty()) continue;
    const Stray& stray = strays[0];
    const char* remedy =
        resolved(pin.folder / stray.name).empty()
            ? "the pinned folder has no such header; pin a version that has it, or do not include it"
            : "it is included by its path or lies beside the file that includes it, "
              "so no search order helps; include it with <...>, or move that copy away";
    throw CompileError(fmt::format("{} read {} from {}, but {} is pinned to {}: {}", read[0], stray.name,
                                   stray.folder.string(), pin.prefix, pin.folder.string(), remedy));
  }
}

}  // namespace tilestitch::compile
