#include "specialize/aclrtc/registry.h"

#include <dlfcn.h>

#include <set>
#include <span>

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/files.h"
#include "base/fork.h"
#include "base/hash.h"
#include "base/text.h"
#include "specialize/aclrtc/database.h"
#include "specialize/manifest.h"

namespace tilestitch::specializer::aclrtc {
namespace {

constexpr uint64_t kMostManifests = 4096;
constexpr uint64_t kMostFiles = 65536;
constexpr uint64_t kLargestFile = 256 << 20;
constexpr uint64_t kLongestPath = 4096;
constexpr const char* kJitFolder = "op_impl/ai_core/tbe/kernel/jit";

template <class T>
std::span<const T> span_of(const Array<T>& array, uint64_t limit, const char* what) {
  if (array.size > limit) throw ArgumentError(fmt::format("{} is over the limit of {}", what, limit));
  if (array.data == nullptr && array.size > 0)
    throw ArgumentError(fmt::format("{} belongs to a null pointer", what));
  return {array.data, array.size};
}

std::string_view text_of(const Array<char>& array, uint64_t limit, const char* what) {
  return {span_of(array, limit, what).data(), array.size};
}

// An open compile database. Throws ArgumentError wherever it is broken.
class Library {
 public:
  explicit Library(const fs::path& path)
      : path_(path), handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose) {
    void* entry = handle_ ? dlsym(handle_.get(), kDatabaseEntry) : nullptr;
    if (entry == nullptr) {
      errno = 0;
      const std::string reason = dlerror();  // Sets errno too.
      throw_if_shortage("open", path);
      throw ArgumentError(reason);
    }
    const Database* database = reinterpret_cast<const Database* (*)()>(entry)();
    if (database == nullptr || database->magic != kDatabaseMagic || database->version != kDatabaseVersion ||
        database->size != sizeof(Database) || database->flags != 0) {
      throw ArgumentError("it is not a compile database of ABI version 1");
    }
    manifests_ = span_of(database->manifests, kMostManifests, "the count of manifests");
  }

  std::vector<std::string> ids() {
    std::vector<std::string> ids;
    ids.reserve(manifests_.size());
    for (const DatabaseManifest& manifest : manifests_) ids.push_back(read(manifest, nullptr));
    return ids;
  }

  std::optional<Resource> copy_of(size_t index, const std::string& id) {
    Resource resource{.name = fmt::format("the manifest '{}' in {}", excerpt(id), path_.string())};
    if (index >= manifests_.size() || read(manifests_[index], &resource) != id) return std::nullopt;
    return resource;
  }

 private:
  // Checks a manifest and its files, and returns its id.
  std::string read(const DatabaseManifest& manifest, Resource* copy) {
    const std::string_view json = text_of(manifest.json, kLargestManifest, "the size of a manifest");
    const ManifestHeader header = parse_manifest_header(json);
    if (!header.has_schema_version) throw ArgumentError("a manifest lacks the key \"schema_version\"");
    const fs::path source_folder = header.source_file ? find_source(*header.source_file) : "";

    std::set<fs::path> names;
    std::vector<std::string> digests;
    for (const DatabaseFile& file : span_of(manifest.files, kMostFiles, "the count of files")) {
      const fs::path name =
          fs::path(text_of(file.path, kLongestPath, "the length of a path")).lexically_normal();
      const std::string_view bytes = text_of(file.bytes, kLargestFile, "the size of a file");
      if (!name.has_filename() || name.is_absolute() || *name.begin() == ".." ||
          name.native().find('\0') != std::string::npos || !names.insert(name).second) {
        throw ArgumentError(
            fmt::format("the path '{}' is repeated or leaves the resources", excerpt(name.native())));
      }
      if (copy == nullptr) continue;
      copy->files[name] = bytes;
      digests.insert(digests.end(), {name, digest(bytes)});
    }
    if (copy != nullptr) {
      copy->json = json;
      copy->files_digest = digest(pack(digests));
      copy->source_folder = source_folder;
    }
    return header.resource_id;
  }

  fs::path find_source(const std::string& name) {
    const fs::path root = sources_for_jit_folder(path_.parent_path());
    if (root.empty())
      throw ArgumentError("a manifest has a source_file, but the library is not in kernel/jit/<soc>/");
    if (sources_.empty()) {
      for (const fs::path& file : list_files(root)) sources_[file.filename()].push_back(file);
    }
    return folder_of_only(name, root, sources_[name]);
  }

  fs::path path_;
  std::unique_ptr<void, int (*)(void*)> handle_;
  std::span<const DatabaseManifest> manifests_;
  std::map<std::string, std::vector<fs::path>> sources_;  // By file name.
};

// Within one rank an id may appear once. A lower rank wins.
enum class Rank { Given, Custom, BuiltIn };
using Roots = std::vector<std::pair<Rank, fs::path>>;

std::vector<std::string> list_in(std::string_view text, char separator) {
  std::vector<std::string> items;
  for (const std::string_view item : split(text, separator)) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

std::vector<std::string> vendors_in(const fs::path& config) {
  const std::string text = try_read_file(config).value_or("");
  for (const std::string_view line : split(without_byte_order_mark(text), '\n')) {
    const size_t equals = line.find('=');
    if (equals != line.npos && trim(line.substr(0, equals)) == "load_priority")
      return list_in(line.substr(equals + 1), ',');
  }
  return {};
}

Roots roots_from_environment() {
  Roots roots;
  for (const std::string& folder : list_in(environment("TILESTITCH_RESOURCE_PATH").value_or(""), ':')) {
    roots.emplace_back(Rank::Given, fs::absolute(folder));
  }
  for (const std::string& package : list_in(environment("ASCEND_CUSTOM_OPP_PATH").value_or(""), ':')) {
    roots.emplace_back(Rank::Custom, fs::absolute(package) / kJitFolder);
  }
  if (const fs::path operators = environment("ASCEND_OPP_PATH").value_or(""); !operators.empty()) {
    for (const std::string& vendor : vendors_in(operators / "vendors/config.ini")) {
      roots.emplace_back(Rank::Custom, fs::absolute(operators) / "vendors" / vendor / kJitFolder);
    }
    roots.emplace_back(Rank::BuiltIn, fs::absolute(operators) / "built-in" / kJitFolder);
  }
  return roots;
}

class Registry {
 public:
  std::shared_ptr<const Resource> find(const std::string& id) {
    const Roots roots = roots_from_environment();
    if (auto resource = roots == roots_ ? load(id) : nullptr) return resource;
    scan(roots);
    if (auto resource = load(id)) return resource;

    std::string folders;
    for (const auto& [rank, root] : roots) folders += (folders.empty() ? "" : ", ") + root.native();
    throw ArgumentError(
        fmt::format("no manifest has the resource id '{}'; {}{}", excerpt(id),
                    roots.empty() ? "set TILESTITCH_RESOURCE_PATH, ASCEND_CUSTOM_OPP_PATH or ASCEND_OPP_PATH"
                                  : "searched " + folders,
                    excerpt(skipped_, 4000)));
  }

 private:
  struct Entry {
    Rank rank;
    fs::path file;
    std::optional<size_t> index;  // Within a library.
    // A library's manifest is copied out at its first use, and again when the library changes.
    std::shared_ptr<const Resource> copy;
    fs::file_time_type copied_version;
  };

  // Null if the last scan is out of date for this id.
  std::shared_ptr<const Resource> load(const std::string& id) try {
    const auto found = entries_.find(id);
    if (found == entries_.end()) return nullptr;
    Entry& entry = found->second;
    if (!entry.index) {
      auto resource = std::make_shared<const Resource>(read_resource(entry.file));
      return parse_manifest_header(resource->json).resource_id == id ? resource : nullptr;
    }
    if (const auto version = fs::last_write_time(entry.file);
        !entry.copy || version != entry.copied_version) {
      std::optional<Resource> copy = Library(entry.file).copy_of(*entry.index, id);
      entry.copy = copy ? std::make_shared<const Resource>(std::move(*copy)) : nullptr;
      entry.copied_version = version;
    }
    return entry.copy;
  } catch (const ShortageError&) {
    throw;
  } catch (const std::runtime_error&) {
    return nullptr;
  }

  void scan(const Roots& roots) {
    roots_.reset();
    entries_.clear();
    skipped_.clear();
    for (const auto& [rank, root] : roots) {
      std::vector<fs::path> files;
      skip_if_broken(root, [&, &root = root] {
        if (fs::exists(root)) files = list_files(root);
      });
      for (const fs::path& name : files) {
        const fs::path file = root / name;
        skip_if_broken(file, [&, rank = rank] { add(rank, file); });
      }
    }
    roots_ = roots;
  }

  void add(Rank rank, const fs::path& file) {
    const std::string name = file.filename();
    if (rank == Rank::Given && name.ends_with(".json")) {
      entries_.try_emplace(parse_manifest_header(read_resource(file).json).resource_id, Entry{rank, file});
    }
    if (!name.starts_with("lib") || !name.ends_with("_compile_database.so")) return;
    const std::vector<std::string> ids = Library(file).ids();
    std::set<std::string> own;
    for (const std::string& id : ids) {
      const auto earlier = entries_.find(id);
      if (!own.insert(id).second || (earlier != entries_.end() && earlier->second.rank == rank)) {
        throw ArgumentError(fmt::format("it repeats the resource id '{}'", excerpt(id)));
      }
    }
    for (size_t index = 0; index < ids.size(); ++index)
      entries_.try_emplace(ids[index], Entry{rank, file, index});
  }

  void skip_if_broken(const fs::path& path, const std::function<void()>& action) {
    try {
      action();
    } catch (const ShortageError&) {
      throw;
    } catch (const std::runtime_error& error) {
      skipped_ += fmt::format("\nskipped {}: {}", path.string(), error.what());
    }
  }

  std::optional<Roots> roots_;  // Of the last scan, if it was completed.
  std::map<std::string, Entry> entries_;
  std::string skipped_;
};

}  // namespace

std::shared_ptr<const Resource> find_resource(const std::string& id) {
  const std::scoped_lock lock(fork_mutex());
  static Registry& registry = *new Registry;  // Other threads go on during exit().
  return registry.find(id);
}

}  // namespace tilestitch::specializer::aclrtc
