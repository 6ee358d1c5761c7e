// A manifest and its files, on disk or out of a compile database.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace tilestitch::specializer {

struct Resource {
  std::string name;  // For messages.
  std::string json;
  fs::path folder;  // That of a manifest on disk.

  // For a manifest out of a compile database:
  std::map<fs::path, std::string> files;  // By relative path.
  std::string files_digest;
  fs::path source_folder;
};

// Throws ArgumentError.
Resource read_resource(const fs::path& manifest);

// The folder in which CANN keeps the sources for what lies in kernel/jit/<soc>/: kernel/<soc>/. Else empty.
fs::path sources_for_jit_folder(const fs::path& folder);

// The folder of the one file called `name` among the `files` below `root`. Throws ArgumentError.
fs::path folder_of_only(const std::string& name, const fs::path& root, const std::vector<fs::path>& files);

// What ${source_file_path} stands for, given the manifest's source_file. Throws ArgumentError.
fs::path find_source_folder(const Resource& resource, const std::optional<std::string>& source_file);

}  // namespace tilestitch::specializer
