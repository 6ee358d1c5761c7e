#include "compile/ship/program_file.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "compile/constants.h"
#include "compile/ship/archive.h"

namespace tilestitch {

NLOHMANN_JSON_SERIALIZE_ENUM(CoreKind, {{CoreKind::Vector, "vector"},
                                        {CoreKind::Cube, "cube"},
                                        {CoreKind::Mixed, "mixed"}})

namespace compile {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLayout, folder, include, pins)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, device, host, abi)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelBinaries, name, kind, cube, vector, cube_object, vector_object,
                                   moves_tiles, is_asked_for, absence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FolderBinaries, program, kernels, runtime)

namespace {

using nlohmann::json;

template <class Action>
void for_each_binary(FolderBinaries& binaries, const Action& action) {
  action(binaries.program);
  for (auto& [name, file] : binaries.runtime) action(file);
  for (KernelBinaries& kernel : binaries.kernels) {
    for (fs::path* const file : {&kernel.cube, &kernel.vector, &kernel.cube_object, &kernel.vector_object}) {
      if (!file->empty()) action(*file);
    }
  }
}

// Writes those below one of `folders`, which end in a slash.
std::shared_ptr<const PrivateFolder> extract(const std::vector<ZipMember>& members, const Words& folders) {
  std::shared_ptr<const PrivateFolder> filled;
  with_folder_for_binaries([&](const std::shared_ptr<const PrivateFolder>& place) {
    for (const ZipMember& member : members) {
      if (std::ranges::none_of(folders, [&](const std::string& top) { return member.name.starts_with(top); }))
        continue;
      const fs::path file = place->path() / member.name;
      std::error_code reported_by_write;
      fs::create_directories(file.parent_path(), reported_by_write);
      write_file(file, member.bytes, 0777);
    }
    filled = place;
  });
  return filled;
}

// Included folders are named from the program's, so that the cache and the binaries do not know the place.
Source source_at(const fs::path& root, const SourceLayout& layout, BuildOptions& options) {
  Source source{root / layout.folder};
  for (const fs::path folder : layout.include)
    source.include.push_back(folder.lexically_relative(layout.folder));
  options.pins.clear();
  for (const auto& [prefix, folder] : layout.pins) options.pins[prefix] = root / folder;
  return source;
}

// Makes members of the binaries, and points at those.
void move_into(std::vector<ZipMember>& members, const std::string& folder, FolderBinaries& binaries) {
  std::map<fs::path, std::string> moved;
  for_each_binary(binaries, [&](fs::path& file) {
    const auto [entry, is_new] =
        moved.try_emplace(file, fmt::format("{}/{}.{}", folder, moved.size(), file.stem().stem().native()));
    if (is_new) members.push_back({entry->second, read_file(file)});
    file = entry->second;
  });
}

bool is_complete(const KernelBinaries& kernel) {
  return !kernel.absence.empty() || (kernel.cube.empty() == (kernel.kind == CoreKind::Vector) &&
                                     kernel.vector.empty() == (kernel.kind == CoreKind::Cube));
}

std::string describe(const Target& target) {
  return target.host.empty() ? target.device : fmt::format("{} on {}", target.device, target.host);
}

}  // namespace

// The first build reports faults by the user's own paths, and says which kernels count. The second, from the
// copies that go into the file, proves that those are enough.
void write_program_file(const fs::path& file, const Source& source, const BuildOptions& options,
                        const std::vector<std::pair<Target, Builder>>& targets) try {
  std::set<fs::path> used;
  for (const auto& [target, builder] : targets) {
    for (const KernelBinaries& kernel : builder(source, options).kernels) {
      if (kernel.absence.empty()) used.insert(kernel.source);
    }
  }
  SourceTree tree = gather_sources(source, used, options);
  const std::shared_ptr<const PrivateFolder> place = extract(tree.files, {"sources/"});
  BuildOptions quiet = options;
  quiet.warn = [](const std::string&) {};
  Source copy = source_at(resolved(place->path()), tree.layout, quiet);
  copy.hidden = resolved(place->path()) / "sources";

  json builds = json::array();
  for (const auto& [target, builder] : targets) {
    FolderBinaries binaries = builder(copy, quiet);
    move_into(tree.files, fmt::format("binaries/{}", builds.size()), binaries);
    for (KernelBinaries& kernel : binaries.kernels) {
      if (!kernel.absence.empty())
        kernel.absence = "it did not compile for this device when the file was built";
    }
    builds.push_back({{"target", target}, {"binaries", binaries}});
  }
  const json manifest = {{"sources", tree.layout},
                         {"constants", options.constants},
                         {"file_flags", options.file_flags},
                         {"builds", builds}};
  write_archive(file, manifest, std::move(tree.files));
} catch (const json::type_error&) {
  throw ArgumentError(
      fmt::format("cannot write {}: a kernel's name or a flag is not UTF-8; rename it", file.string()));
}

struct ProgramFile::Contents {
  std::vector<ZipMember> members;
  SourceLayout layout;
  BuildOptions options;        // The caller's, over the file's.
  std::string other_constant;  // One that was given, and that the file was not built with.
  std::vector<Target> targets;
  // For each target. Those for another ABI are never read, so a later release may lay them out anew.
  std::vector<json> binaries;

  // Its position, or the number of targets.
  size_t find(const Target& wanted) const {
    const auto matches = [&](const Target& target) {
      return target.device == wanted.device && target.host == wanted.host;
    };
    return std::ranges::find_if(targets, matches) - targets.begin();
  }
};

ProgramFile::ProgramFile(const fs::path& file, const BuildOptions& options) try
    : file_(file), contents_(std::make_unique<Contents>()) {
  json manifest;
  Contents& contents = *contents_;
  contents.members = read_archive(file, manifest);
  if (!options.pins.empty() || !options.include.empty() || !options.file_flags.empty()) {
    throw ArgumentError(fmt::format(
        "{} holds its own headers and kernels; give pins, include and flags to build --out", file.string()));
  }
  manifest.at("sources").get_to(contents.layout);
  Words folders = contents.layout.include + Words{contents.layout.folder};
  for (const auto& [prefix, folder] : contents.layout.pins) folders.push_back(folder);
  if (!std::ranges::all_of(folders, is_inner_path))
    refuse_damaged(file, "a folder of its sources lies outside it");
  for (json& build : manifest.at("builds")) {
    contents.targets.push_back(build.at("target"));
    contents.binaries.push_back(std::move(build.at("binaries")));
  }

  contents.options = options;
  manifest.at("file_flags").get_to(contents.options.file_flags);
  const std::map<std::string, std::string> constants = manifest.at("constants");
  contents.options.constants.insert(constants.begin(), constants.end());
  const Constants given(options.constants), built(constants);
  for (const auto& [name, value] : options.constants) {
    if (given.literal(name) != built.literal(name))
      contents.other_constant = fmt::format("{}={}", name, value);
  }
} catch (const json::exception& error) {
  refuse_damaged(file, fmt::format("its manifest is damaged ({})", excerpt(error.what())));
}

ProgramFile::~ProgramFile() = default;

void ProgramFile::require(const Target& target) const {
  if (contents_->find(target) < contents_->targets.size()) return;
  Words built;
  for (const Target& each : contents_->targets) built.push_back(describe(each));
  throw ArgumentError(
      fmt::format("cannot load {}: it was built for {}, and this device is {}; build it with that --device, "
                  "on such a host",
                  file_.string(), excerpt(fmt::to_string(fmt::join(built, " and "))), describe(target)));
}

FolderBinaries ProgramFile::binaries_for(const Target& target, const std::string& special,
                                         const Builder& builder) const try {
  const size_t index = contents_->find(target);
  std::string reason;
  if (index == contents_->targets.size()) {
    reason = "it has no binaries for " + describe(target);
  } else if (contents_->targets[index].abi != target.abi) {
    reason = "its binaries are for another release's ABI";
  } else if (!contents_->other_constant.empty()) {
    reason = "it was not built with the constant " + contents_->other_constant;
  } else if (!special.empty()) {
    reason = special + " needs binaries of its own";
  }
  // The checker reads the sources too, for the findings that they allow.
  const std::string own = fmt::format("binaries/{}/", index);
  const auto place = extract(contents_->members, reason.empty() ? Words{"sources/", own} : Words{"sources/"});
  BuildOptions options = contents_->options;
  const Source source = source_at(place->path(), contents_->layout, options);

  FolderBinaries binaries;
  if (reason.empty()) {
    contents_->binaries[index].get_to(binaries);
    binaries.folder = source.folder;
    for_each_binary(binaries, [&](fs::path& binary) {
      if (!is_inner_path(binary) || !fs::is_regular_file(place->path() / binary))
        refuse_damaged(file_, "its manifest names a binary that it does not hold");
      binary = place->path() / binary;
    });
    if (!std::ranges::all_of(binaries.kernels, is_complete))
      refuse_damaged(file_, "a kernel of its manifest lacks a binary");
  } else {
    const std::string why = fmt::format("{} is compiled from its sources, since {}", file_.string(), reason);
    if (options.explain) options.explain(why);
    try {
      binaries = builder(source, options);
    } catch (const CompileError& error) {
      throw CompileError(why + ": " + error.what(), error.code());
    }
  }
  binaries.holders.push_back(place);
  return binaries;
} catch (const json::exception& error) {
  refuse_damaged(file_, fmt::format("its manifest is damaged ({})", excerpt(error.what())));
}

}  // namespace compile
}  // namespace tilestitch
