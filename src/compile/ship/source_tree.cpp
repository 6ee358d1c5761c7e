#include "compile/ship/source_tree.h"

#include <utility>

#include <fmt/core.h>

#include "base/text.h"
#include "compile/pins.h"
#include "compile/toolchain/directives.h"

namespace tilestitch::compile {
namespace {

constexpr char kLeftOut[] =
    "#error This shared kernel was left out of the file. Build the file with constants for which the program "
    "asks for it.\n";

// A folder that the compiler searches.
struct Root {
  fs::path folder;
  std::string pin_prefix = {};
  fs::path top = folder;  // Holds all that was reached from it, by ../ too.
  bool is_used = false;
};

class Gatherer {
 public:
  Gatherer(const Source& source, const BuildOptions& options) {
    roots_.push_back({resolved(source.folder)});
    for (const fs::path& folder : source.include) roots_.push_back({folder});
    for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
      const std::string folders = environment(variable).value_or("");
      for (const std::string_view folder : split(folders, ':')) {
        if (is_folder(folder)) roots_.push_back({resolved(folder)});
      }
    }
    for (const Pin& pin : parse_pins(options.pins)) roots_.push_back({resolved(pin.folder), pin.prefix});
  }

  // Absolute if it is of an included folder.
  void add_source(const fs::path& file) {
    for (Root& root : roots_) {
      if (has(root, file)) add(root, roots_[0].folder / file);
    }
  }

  // Its name must go on meaning it, or a program that asks for it might be given another.
  void add_stand_in(const fs::path& kernel) {
    for (Root& root : roots_) root.is_used |= has(root, kernel);
    stand_ins_.push_back(kernel);
  }

  SourceTree finish() {
    while (!unscanned_.empty()) {
      for (const auto& [root, file] : std::exchange(unscanned_, {})) scan(*root, file);
      if (!includes_macro_) continue;
      for (const Mention& mention : std::exchange(in_macros_, {})) follow(mention);
    }
    for (const fs::path& kernel : stand_ins_) files_.try_emplace(kernel, kLeftOut);
    std::erase_if(roots_, [](const Root& root) { return !root.is_used; });

    SourceTree tree;
    tree.layout.folder = member_for(roots_[0].folder);
    for (size_t index = 1; index < roots_.size(); ++index) {
      const Root& root = roots_[index];
      if (root.pin_prefix.empty()) {
        tree.layout.include.push_back(member_for(root.folder));
      } else if (has_file_below(root.folder / root.pin_prefix)) {
        tree.layout.pins[root.pin_prefix] = member_for(root.folder);
      }
    }
    for (auto& [file, bytes] : files_) tree.files.push_back({member_for(file), std::move(bytes)});
    std::ranges::sort(tree.files, {}, &ZipMember::name);
    return tree;
  }

 private:
  struct Mention {
    Root* root;
    fs::path beside;
    std::string name;
  };

  bool has(const Root& root, const fs::path& source) const {
    return source.is_absolute() ? is_within(source.native(), root.folder.native()) : &root == roots_.data();
  }

  // The file is read as the compiler would find it, but kept where it would be without links.
  void add(Root& root, const fs::path& path) {
    const fs::path file = path.lexically_normal();
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return;
    root.is_used = true;
    while (root.top.has_filename() && !is_within(file.native(), root.top.native()))
      root.top = root.top.parent_path();
    const auto [entry, is_new] = origins_.try_emplace(file, resolved(path));
    if (is_new) {
      files_[file] = read_file(path);
      unscanned_.emplace_back(&root, path);
    } else if (entry->second != resolved(path) && read_file(path) != files_[file]) {
      throw ArgumentError(
          fmt::format("a program file has no links, so {} and {} would both be {}; use include in place of "
                      "the link to a folder",
                      entry->second.string(), resolved(path).string(), file.string()));
    }
  }

  void scan(Root& root, const fs::path& file) {
    const Directives directives = scan_directives(files_[file.lexically_normal()]);
    for (const std::string& name : directives.included + directives.tested)
      follow({&root, file.parent_path(), name});
    for (const std::string& name : directives.defined)
      in_macros_.push_back({&root, file.parent_path(), name});
    includes_macro_ |= directives.includes_macro || directives.tests_macro;
  }

  void follow(const Mention& mention) {
    if (mention.name.starts_with('/')) return;
    add(*mention.root, mention.beside / mention.name);
    for (Root& root : roots_) add(root, root.folder / mention.name);
  }

  bool has_file_below(const fs::path& folder) const {
    const auto first = files_.lower_bound(folder);
    return first != files_.end() && is_within(first->first.native(), folder.native());
  }

  // Roots that lie within each other stay so, or `#pragma once` would meet two copies of a header.
  std::string member_for(const fs::path& path) const {
    const Root* outermost = nullptr;
    for (const Root& root : roots_) {
      const bool holds = !root.top.has_filename() || is_within(path.native(), root.top.native());
      if (holds && (outermost == nullptr || root.top.native().size() < outermost->top.native().size()))
        outermost = &root;
    }
    const fs::path top = fmt::format("sources/{}", outermost - roots_.data());
    return path == outermost->top ? top : top / path.lexically_relative(outermost->top);
  }

  std::vector<Root> roots_;  // The program's folder first.
  std::map<fs::path, std::string> files_;
  std::map<fs::path, fs::path> origins_;  // Of each, with links followed.
  std::vector<fs::path> stand_ins_;
  std::vector<std::pair<Root*, fs::path>> unscanned_;
  std::vector<Mention> in_macros_;
  bool includes_macro_ = false;
};

}  // namespace

SourceTree gather_sources(const Source& source, const std::set<fs::path>& used, const BuildOptions& options) {
  Gatherer gatherer(source, options);
  gatherer.add_source(kProgramFile);
  for (const KernelSource& kernel : list_kernels(source)) {
    for (const fs::path& file : {kernel.file, kernel.twin}) {
      if (file.empty()) continue;
      if (file.is_relative() || used.contains(file)) {
        gatherer.add_source(file);
      } else {
        gatherer.add_stand_in(file);
      }
    }
  }
  return gatherer.finish();
}

}  // namespace tilestitch::compile
