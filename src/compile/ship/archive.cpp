#include "compile/ship/archive.h"

#include <cstring>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/text.h"
#include "compile/folder/source.h"

namespace tilestitch::compile {
namespace {

using nlohmann::json;

constexpr int kFormatVersion = 1;
constexpr char kManifestName[] = "tilestitch.json";
constexpr size_t kMostFileBytes = size_t{1} << 30;
constexpr size_t kMostManifestBytes = size_t{16} << 20;
constexpr int kDeepestManifest = 16;
constexpr size_t kMostMembers = 50'000;
constexpr size_t kLongestPath = 1024;

std::string seal_of(std::string_view archive) {
  return digest(archive.substr(0, archive.size() - kDigestLength));
}

std::string read_whole(const fs::path& file) {
  std::error_code ignored;
  if (const uintmax_t size = fs::file_size(file, ignored); !ignored && size > kMostFileBytes)
    throw ArgumentError(fmt::format("cannot load {}: a program file has at most 1 GiB", file.string()));
  std::optional<std::string> bytes = try_read_file(file, kMostFileBytes);
  if (!bytes) throw ArgumentError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  constexpr std::string_view kMagic = "PK";
  if (bytes->starts_with(kMagic) || kMagic.starts_with(*bytes)) return std::move(*bytes);
  throw ArgumentError(fmt::format("{} is a file; name the folder that holds {}, or what build --out wrote",
                                  file.string(), kProgramFile));
}

// Before anything else, since a later format may be sealed in another way.
json read_manifest(const fs::path& file, std::string_view archive) {
  const auto first = unzip(archive, 1, kMostManifestBytes);
  if (!first) refuse_damaged(file, "it is truncated or altered");
  if (first->empty() || first->front().name != kManifestName)
    refuse_damaged(
        file, fmt::format("it does not begin with {}, so it is altered, or no program file", kManifestName));
  const auto is_shallow = [](int depth, json::parse_event_t, json&) { return depth <= kDeepestManifest; };
  json manifest = json::parse(first->front().bytes, is_shallow, /*allow_exceptions=*/false);
  if (!manifest.is_object() || !manifest["version"].is_number_unsigned() || manifest["version"] == 0)
    refuse_damaged(file, "it is altered, and states no version");
  if (manifest["version"] > kFormatVersion) {
    throw ArgumentError(fmt::format(
        "cannot load {}: it is from a newer release, in version {} of the format, and this one reads up to "
        "version {}; upgrade tilestitch, or build the file with this release",
        file.string(), manifest["version"].dump(), kFormatVersion));
  }
  return manifest;
}

}  // namespace

bool is_inner_path(const std::string& path) {
  const auto leads_down = [](std::string_view part) { return !part.empty() && part != "." && part != ".."; };
  return path.size() <= kLongestPath && path.find('\0') == std::string::npos &&
         std::ranges::all_of(split(path, '/'), leads_down);
}

void refuse_damaged(const fs::path& file, const std::string& fault) {
  throw ArgumentError(fmt::format("cannot load {}: {}; copy it again, or write it anew with build --out",
                                  file.string(), fault));
}

void write_archive(const fs::path& file, json manifest, std::vector<ZipMember> members) {
  manifest["version"] = kFormatVersion;
  members.insert(members.begin(), {kManifestName, manifest.dump(1) + "\n"});
  size_t bytes = 0;
  for (const ZipMember& member : members) {
    constexpr size_t kHeaderBytes = 128;
    bytes += member.bytes.size() + 2 * member.name.size() + kHeaderBytes;
  }
  if (bytes > kMostFileBytes || members.size() > kMostMembers ||
      members[0].bytes.size() > kMostManifestBytes) {
    throw ArgumentError(
        fmt::format("cannot write {}: a program file has at most 1 GiB and {} members; choose fewer devices",
                    file.string(), kMostMembers));
  }
  std::string archive = zip_bytes(members, std::string(kDigestLength, '0'));
  archive.replace(archive.size() - kDigestLength, kDigestLength, seal_of(archive));
  write_file_atomically(file, archive);
}

std::vector<ZipMember> read_archive(const fs::path& file, json& manifest) {
  const std::string archive = read_whole(file);
  manifest = read_manifest(file, archive);
  if (archive.size() < kDigestLength || !archive.ends_with(seal_of(archive)))
    refuse_damaged(file, "it is altered or truncated, as its digest shows");

  // Anyone can make a digest. Since nothing is compressed, the members cannot be larger than the file.
  std::optional<std::vector<ZipMember>> members = unzip(archive, kMostMembers + 1, archive.size());
  if (!members || members->size() > kMostMembers)
    refuse_damaged(file, "its members are damaged, too many, or larger than the file");
  std::set<std::string_view> names;
  for (const ZipMember& member : *members) {
    if (!is_inner_path(member.name) || !names.insert(member.name).second)
      refuse_damaged(file,
                     fmt::format("its member '{}' leads outside it, or comes twice", excerpt(member.name)));
  }
  members->erase(members->begin());
  return std::move(*members);
}

}  // namespace tilestitch::compile
