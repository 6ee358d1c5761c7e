// A manifest and its files, on disk or out of a compile database.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tilestitch::specializer {

struct Resource {
  std::string name;  // For messages.
  std::string json;
  std::filesystem::path folder;  // That of a manifest on disk.

  // For a manifest out of a compile database:
  std::map<std::filesystem::path, std::string> files;  // By relative path.
  std::string files_digest;
  std::filesystem::path source_folder;
};

// Throws ArgumentError.
Resource read_resource(const std::filesystem::path& manifest);

// The folder in which CANN keeps the sources for what lies in kernel/jit/<soc>/: kernel/<soc>/. Else empty.
std::filesystem::path sources_for_jit_folder(const std::filesystem::path& folder);

// The folder of the one file called `name` among the `files` below `root`. Throws ArgumentError.
std::filesystem::path folder_of_only(const std::string& name, const std::filesystem::path& root,
                                     const std::vector<std::filesystem::path>& files);

// What ${source_file_path} stands for, given the manifest's source_file. Throws ArgumentError.
std::filesystem::path find_source_folder(const Resource& resource,
                                         const std::optional<std::string>& source_file);

}  // namespace tilestitch::specializer
