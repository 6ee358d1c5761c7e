// Reads the part of an aclrtc manifest that one request needs. Other kernels and objects are not checked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilestitch::specializer {

inline constexpr size_t kLargestManifest = 8 << 20;

// A string that may hold placeholders, and where in the manifest it stands.
struct ManifestText {
  std::string text;
  std::string key;
};

struct ManifestConstant {
  std::string name;
  uint64_t parameter_index;
  std::optional<uint64_t> byte_size;  // Of a pointer. A struct is as long as its argument.
  ManifestText file;
  std::string template_text;
};

struct ManifestCommand {
  bool compiles;  // Else it is an objcopy.
  std::optional<uint32_t> stage;
  std::vector<ManifestText> words;  // With the option lists spliced in.
};

struct ManifestObject {
  std::string name;
  bool super_kernel;
  std::vector<ManifestCommand> commands;
  std::vector<ManifestText> outputs;
};

struct ManifestHeader {
  bool has_schema_version;  // The packer adds it, so a manifest on disk may lack it.
  std::string resource_id;
  std::optional<std::string> resource_path;
  std::optional<std::string> source_file;
};

struct Manifest {
  ManifestHeader header;
  std::vector<ManifestConstant> constants;
  std::vector<ManifestObject> objects;  // Only the selected ones.
  std::vector<ManifestText> link_options;
  std::vector<std::string> warnings;
};

// Both throw ArgumentError, naming the key at fault or the position of a syntax error.
ManifestHeader parse_manifest_header(std::string_view json);
Manifest parse_manifest(std::string_view json, const std::string& kernel, bool super_kernel);

}  // namespace tilestitch::specializer
