#include "compile/cache/cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>
#include <cmath>
#include <thread>

#include <fmt/core.h>
#include <tilestitch/error.h>

#include "base/fork.h"
#include "base/hash.h"
#include "base/process.h"
#include "base/text.h"

namespace tilestitch {
namespace compile {
namespace {

constexpr uint64_t kDefaultLimit = 1 << 30;
// A full cache is trimmed this far, so that it is not listed again at the very next write.
constexpr double kShareKept = 0.8;
constexpr double kSecondsToWaitForTally = 10;
constexpr time_t kSecondsToFinishDraft = 600;

fs::path root_from_environment() {
  const auto value = [](const char* name) { return fs::path(environment(name).value_or("")); };
  if (const fs::path chosen = value("TILESTITCH_CACHE"); !chosen.empty()) return fs::absolute(chosen);
  if (const fs::path caches = value("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "tilestitch";
  if (const fs::path home = value("HOME"); home.is_absolute()) return home / ".cache/tilestitch";
  return {};
}

std::string checksum(const std::string& key, std::string_view bytes) {
  return digest(key + digest(bytes));
}

struct Stored {
  fs::path path;
  uint64_t bytes;
  std::pair<time_t, long> used;
  bool is_draft;
};

// Only files with our names, in case the cache was pointed at a folder that holds others.
std::vector<Stored> list_store(const fs::path& store) {
  std::vector<Stored> files;
  for (const std::string& name : try_list_folder(store).value_or(std::vector<std::string>())) {
    const fs::path path = store / name;
    const bool is_draft = name.starts_with(kDraftPrefix);
    const bool is_key =
        name.size() == kDigestLength && name.find_first_not_of("0123456789abcdef") == name.npos;
    struct stat status {};
    if ((!is_key && !is_draft) || lstat(path.c_str(), &status) != 0) continue;
    const std::pair used(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    files.push_back({path, static_cast<uint64_t>(status.st_size), used, is_draft});
  }
  return files;
}

}  // namespace

Cache::Cache() : root_(root_from_environment()), store_(root_ / "compiled-1"), limit_(kDefaultLimit) {
  const std::string size = environment("TILESTITCH_CACHE_SIZE").value_or("");
  if (!size.empty()) limit_ = parse_size(size, "TILESTITCH_CACHE_SIZE");
}

std::optional<std::string> Cache::get(const std::string& key) const {
  const fs::path path = store_ / key;
  std::optional<std::string> bytes = root_.empty() ? std::nullopt : try_read_file(path);
  if (!bytes || bytes->size() < kDigestLength) return std::nullopt;
  const std::string stored = bytes->substr(bytes->size() - kDigestLength);
  bytes->resize(bytes->size() - kDigestLength);
  if (stored != checksum(key, *bytes)) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // The time of the last use, for trimming.
  return bytes;
}

void Cache::make_folder(const fs::path& folder) const {
  if (root_.empty()) throw Error("none of TILESTITCH_CACHE, XDG_CACHE_HOME and HOME is set");
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw Error(fmt::format("cannot make {}: {}", folder.string(), error.message()));
}

void Cache::put(const std::string& key, std::string bytes) const {
  make_folder(store_);
  bytes += checksum(key, bytes);
  write_file_atomically(store_ / key, bytes);

  // The tally spares most writes from listing the cache. It may be too high, which only brings a listing on.
  const Lock lock(*this, "tally", kSecondsToWaitForTally);
  const Descriptor file = try_open(store_ / "tally", O_RDWR | O_CREAT);
  uint64_t tally[2] = {};  // The sum and its complement, which shows damage.
  const bool intact = pread(file.number(), tally, sizeof tally, 0) == sizeof tally && tally[0] == ~tally[1];
  uint64_t total = tally[0] + bytes.size();
  if (!intact || total > limit_) total = usage().bytes;
  if (total > limit_) total = trim(static_cast<uint64_t>(kShareKept * static_cast<double>(limit_))).bytes;
  tally[0] = total;
  tally[1] = ~total;
  if (pwrite(file.number(), tally, sizeof tally, 0) < 0) throw_system_error("write", store_ / "tally");
}

// Each key locks one byte of one empty file, so no lock files pile up.
Cache::Lock::Lock(const Cache& cache, const std::string& key, double patience,
                  const std::atomic<bool>& stop) {
  if (cache.root_.empty()) return;
  std::error_code ignored;
  fs::create_directories(cache.store_, ignored);
  {
    const std::scoped_lock lock(fork_mutex());
    file_.adopt(try_open(cache.store_ / "locks", O_RDWR | O_CREAT));
  }
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_start = std::stoll(digest(key).substr(0, 15), nullptr, 16);
  range.l_len = 1;
  const auto limit = std::chrono::steady_clock::now() + std::chrono::duration<double>(patience);
  while (fcntl(file_.number(), F_OFD_SETLK, &range) != 0 && (errno == EAGAIN || errno == EACCES) &&
         std::chrono::steady_clock::now() < limit) {
    if (stop) throw Stopped{};
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
}

fs::path Cache::make_folder_for_binaries() const {
  fs::path folder = store_ / "in-use";
  make_folder(folder);
  PrivateFolder::remove_abandoned(folder);
  return folder;
}

CacheUsage Cache::usage() const {
  CacheUsage usage{.folder = root_, .limit = limit_};
  if (root_.empty()) return usage;
  for (const Stored& file : list_store(store_)) {
    ++usage.files;
    usage.bytes += file.bytes;
  }
  return usage;
}

CacheUsage Cache::trim(uint64_t bytes) const {
  if (root_.empty()) return usage();
  PrivateFolder::remove_abandoned(store_ / "in-use");
  std::vector<Stored> files = list_store(store_);
  std::ranges::sort(files, std::greater(), &Stored::used);
  uint64_t newer_bytes = 0;
  for (const Stored& file : files) {
    bool keep = false;
    if (file.is_draft) {
      keep = file.used.first + kSecondsToFinishDraft > time(nullptr);
    } else if (file.bytes <= bytes) {  // One file larger than the whole cache must not push out the others.
      newer_bytes += file.bytes;
      keep = bytes > 0 && newer_bytes <= bytes;
    }
    if (!keep && unlink(file.path.c_str()) != 0 && errno != ENOENT) throw_system_error("remove", file.path);
  }
  return usage();
}

}  // namespace compile

uint64_t parse_size(const std::string& text, const std::string& source) {
  std::string upper(trim(text));
  for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  double number = -1;
  const char* number_end = std::from_chars(upper.data(), upper.data() + upper.size(), number).ptr;
  std::string_view unit = trim(number_end);

  const size_t power = std::string_view("KMGT").find(unit.empty() ? 'B' : unit[0]);
  if (power != std::string_view::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(power + 1));
    unit.remove_prefix(unit.substr(1) == "IB" ? 2 : 1);
  }
  if (number >= 0 && number < 0x1p63 && (unit.empty() || unit == "B")) return static_cast<uint64_t>(number);
  throw ArgumentError(
      fmt::format("{} is '{}', but must be a size such as 500M or 2G", source, excerpt(text)));
}

CacheUsage cache_usage() {
  return compile::Cache().usage();
}

CacheUsage trim_cache(uint64_t bytes) {
  return compile::Cache().trim(bytes);
}

}  // namespace tilestitch
