#include "compile/folder/compile_commands.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/text.h"
#include "compile/constants.h"
#include "compile/pins.h"
#include "compile/toolchain/directives.h"

namespace tilestitch::compile {
namespace {

using nlohmann::json;

constexpr char kFileName[] = "compile_commands.json";

// The last word before the flags, since a launcher may stand before it.
std::string compiler_of(const Words& command) {
  const auto is_flag = [](const std::string& word) { return word.starts_with('-'); };
  return *(std::find_if(command.begin() + 1, command.end(), is_flag) - 1);
}

// An editor does not have the environment of the build.
Words search_path_of_environment() {
  Words flags;
  for (const auto& [variable, flag] :
       {std::pair("CPATH", "-I"), std::pair("CPLUS_INCLUDE_PATH", "-isystem")}) {
    const std::string folders = environment(variable).value_or("");
    for (const std::string_view folder : split(folders, ':')) {
      if (!folder.empty()) flags.push_back(flag + normal_path(folder).native());
    }
  }
  return flags;
}

class Entries {
 public:
  Entries(const Source& source, const BuildOptions& options)
      : folder_(normal_path(source.folder)), options_(options) {
    shared_ = source.include_flags() + search_path_of_environment() + Constants(options.constants).flags();
    shared_.emplace_back("-DTILESTITCH_DETAIL_EDITOR");
    for (const Pin& pin : parse_pins(options.pins)) pinned_.push_back("-I" + pin.folder.native());
  }

  void add_source(const fs::path& file, const Toolchain::Commands& commands) {
    const auto given = options_.file_flags.find(file);
    const Words flags = commands.compile + (given == options_.file_flags.end() ? Words{} : given->second);
    const Words command =
        Words{compiler_of(commands.compile)} + pinned_ + preprocessor_flags(flags) + shared_;
    add(file, command);
    add_headers_of(file, command);
  }

  const json& all() const { return entries_; }

 private:
  void add(const fs::path& file, const Words& command) {
    const fs::path path = folder_ / file;
    entries_.push_back({{"directory", folder_}, {"file", path}, {"arguments", command + Words{"-c", path}}});
  }

  // A header is read as in the first source that includes it. An editor would guess by the files' names.
  void add_headers_of(const fs::path& file, const Words& command) {
    const Directives directives = scan_directives(try_read_file(folder_ / file).value_or(""));
    for (const std::string& name : directives.included) {
      const bool may_be_beside = std::ranges::count(directives.beside, name) > 0;
      const fs::path beside = (file.parent_path() / name).lexically_normal();
      const fs::path header = may_be_beside && is_own(beside) ? beside : fs::path(name).lexically_normal();
      if (!is_own(header) || !headers_.insert(header).second) continue;
      add(header, command + Words{"-x", "c++-header"});
      add_headers_of(header, command);
    }
  }

  bool is_own(const fs::path& file) const {
    std::error_code ignored;
    return file.is_relative() && *file.begin() != ".." && fs::is_regular_file(folder_ / file, ignored);
  }

  const fs::path folder_;
  const BuildOptions& options_;
  Words pinned_;
  Words shared_;
  std::set<fs::path> headers_;
  json entries_ = json::array();
};

// Our files carry a digest of their content, so that even one that the user has only edited is known as
// theirs. clangd refuses unknown keys, and ignores this one.
json with_signature(json entries) {
  entries[0].erase("output");
  entries[0]["output"] = "tilestitch-" + digest(entries.dump());
  return entries;
}

bool is_signed(const json& entries) {
  return entries.is_array() && !entries.empty() && entries[0].is_object() &&
         entries == with_signature(entries);
}

// Returns why the file is left as it is, unless that is because it is up to date.
std::string update(const fs::path& folder, const json& entries) try {
  std::error_code ignored;
  if (fs::exists(folder / "compile_flags.txt", ignored)) return "it would hide compile_flags.txt from clangd";
  const json wanted = with_signature(entries);
  const fs::path file = folder / kFileName;
  if (const fs::file_status status = fs::symlink_status(file, ignored); fs::exists(status)) {
    const json present = fs::is_regular_file(status) ? json::parse(read_file(file), nullptr, false) : json();
    if (present == wanted) return "";
    if (!is_signed(present)) return "the one that is there is not tilestitch's, or was edited";
  }
  write_file_atomically(file, wanted.dump(2) + "\n");
  return "";
} catch (const Error& error) {
  return error.what();
} catch (const json::type_error&) {
  return "a path or a flag is not UTF-8, which JSON needs";
}

}  // namespace

void write_compile_commands(const Source& source, const Toolchain& toolchain, const BuildOptions& options) {
  Entries entries(source, options);
  for (const KernelSource& kernel : list_kernels({source.folder})) {
    if (kernel.kind != CoreKind::Cube) entries.add_source(kernel.file, toolchain.vector);
    if (kernel.kind != CoreKind::Vector) entries.add_source(kernel.file, toolchain.cube);
  }
  entries.add_source(kProgramFile, toolchain.program);
  const std::string obstacle = update(source.folder, entries.all());
  if (!obstacle.empty() && options.explain)
    options.explain(fmt::format("not writing {}: {}", kFileName, obstacle));
}

}  // namespace tilestitch::compile
