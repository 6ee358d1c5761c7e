#include "specialize/workspace.h"

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/files.h"
#include "base/text.h"
#include "compile/cache/cache.h"
#include "specialize/ordering.h"
#include "specialize/substitute.h"

namespace tilestitch::specializer {
namespace {

constexpr uint64_t kMostBytesCopied = 1 << 30;

// Links are copied as the files that they lead to, so that nothing can be written through one.
void copy_folder(const fs::path& source, const fs::path& target) {
  const fs::path cache = compile::Cache().store();
  // An empty folder is copied too, so that the cache notices a header that appears in it.
  const auto skip_or_make = [&](const fs::path& folder) {
    const bool skip =
        PrivateFolder::is_one(folder) || folder.filename() == ".git" || normal_path(folder) == cache;
    if (!skip) fs::create_directory(target / folder.lexically_relative(source));
    return skip;
  };
  fs::create_directories(target);
  uint64_t bytes = 0;
  for (const fs::path& name : list_files(source, skip_or_make)) {
    std::error_code gone;  // Such as the draft of another request's output.
    const uint64_t size = fs::file_size(source / name, gone);
    if (gone || name.filename().native().starts_with(kDraftPrefix)) continue;
    bytes += size;
    if (bytes > kMostBytesCopied) {
      throw ArgumentError(
          "its resources are over the limit of 1 GiB; set resource_path to the folder that holds them");
    }
    std::error_code error;
    fs::copy_file(source / name, target / name, error);
    errno = error.value();
    if (error) throw_system_error("copy", source / name);
  }
}

void copy_resources(const Resource& resource, const fs::path& resource_path, const fs::path& copy) {
  fs::create_directories(copy);
  for (const auto& [name, bytes] : resource.files) {
    fs::create_directories((copy / name).parent_path());
    write_file(copy / name, bytes);
  }
  if (resource.folder.empty() || resource_path.empty()) return;
  if (!fs::is_directory(resource.folder / resource_path)) {
    throw ArgumentError(fmt::format("its resource_path is '{}', but there is no such folder beside it",
                                    resource_path.string()));
  }
  copy_folder(resource.folder / resource_path, normal_path(copy / resource_path));
}

void patch_file(const fs::path& file, const std::vector<Template>& templates) {
  const std::optional<std::string> text = try_read_file(file);
  if (!text) {
    throw ArgumentError(fmt::format("the file of the constant '{}' is not among the manifest's resources",
                                    excerpt(templates[0].constant)));
  }
  if (is_utf16(*text)) throw ArgumentError("it is in UTF-16; save it as UTF-8");
  write_file_atomically(file, fill_templates(*text, templates));  // The copy may be read-only.
}

void apply_patches(const SpecializePlan& plan, const fs::path& copy) {
  std::map<fs::path, std::vector<Template>> by_file;
  for (const SpecializePlan::Patch& patch : plan.patches) {
    by_file[patch.file].push_back({patch.constant, patch.template_text, patch.replacement});
  }
  for (const auto& [file, templates] : by_file) {
    try {
      patch_file(file, templates);
    } catch (const ArgumentError& error) {
      throw ArgumentError(
          fmt::format("cannot patch {}: {}", file.lexically_relative(copy).string(), error.what()));
    }
  }
}

}  // namespace

void prepare_workspace(const Resource& resource, const fs::path& resource_path, const SpecializePlan& plan,
                       const fs::path& copy) {
  copy_resources(resource, resource_path, copy);
  apply_patches(plan, copy);
  for (const fs::path& directory : plan.directories) fs::create_directories(directory);
  for (const SpecializePlan::Command& command : plan.commands) {
    if (command.kind != "compile") continue;
    for (const std::string& output : output_arguments(command.arguments)) {
      fs::create_directories(normal_path(output).parent_path());
    }
  }
}

}  // namespace tilestitch::specializer
