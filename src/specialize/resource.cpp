#include "specialize/resource.h"

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/files.h"
#include "base/text.h"
#include "specialize/manifest.h"

namespace tilestitch::specializer {

Resource read_resource(const fs::path& manifest) {
  try {
    std::string json = read_file(manifest, kLargestManifest);
    return {.name = manifest,
            .json = std::move(json),
            .folder = fs::canonical(fs::absolute(manifest).parent_path())};
  } catch (const ShortageError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw ArgumentError(error.what());
  }
}

fs::path sources_for_jit_folder(const fs::path& folder) {
  for (fs::path soc = folder; soc.has_relative_path(); soc = soc.parent_path()) {
    const fs::path kernel = soc.parent_path().parent_path();
    if (soc.parent_path().filename() == "jit" && kernel.filename() == "kernel")
      return kernel / soc.filename();
  }
  return {};
}

fs::path folder_of_only(const std::string& name, const fs::path& root, const std::vector<fs::path>& files) {
  const auto matches = [&](const fs::path& file) { return file.filename() == name; };
  const auto count = std::ranges::count_if(files, matches);
  if (count != 1) {
    throw ArgumentError(
        fmt::format("source_file is '{}', and {} must hold exactly one file of that name, but holds {}",
                    excerpt(name), root.string(), count));
  }
  return (root / *std::ranges::find_if(files, matches)).parent_path();
}

fs::path find_source_folder(const Resource& resource, const std::optional<std::string>& source_file) {
  if (!source_file) throw ArgumentError("the manifest has no \"source_file\"");
  if (resource.folder.empty()) return resource.source_folder;
  if (fs::exists(resource.folder / *source_file)) return resource.folder;
  const fs::path installed = sources_for_jit_folder(resource.folder);
  const fs::path& root = installed.empty() ? resource.folder : installed;
  return folder_of_only(*source_file, root, list_files(root));
}

}  // namespace tilestitch::specializer
