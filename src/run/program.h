// A loaded program, and what is remembered of its runs.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "run/capture/captured_graph.h"

namespace tilestitch::run {

// While scalars keep changing, as in decoding, most recordings may never be played.
inline constexpr uint64_t kRunsRecordedInVain = 8;
inline constexpr uint64_t kCallsRecordedInVain = 256;

// An argument or an output, as the program declared it.
struct Declaration {
  std::string name;
  Buffer::Kind kind;
  Element element;
  Region shape;
  Site site;
};

// GraphCache, by all that their graphs depend on.
class GraphCache {
 public:
  using Key = std::vector<int64_t>;

  struct Entry {
    std::unique_ptr<CapturedGraph> graph;  // Null if the code cannot be recorded.
    std::vector<Declaration> declarations;
    std::vector<Declaration> received;  // The outputs that were copied to a tensor of the caller's.
  };

  explicit GraphCache(uint64_t patience) : patience_(patience) {}

  Entry* find(const Key& key);
  // For a key that was not found. After too many misses in a row, only if it has come before.
  bool is_worth_adding(const Key& key);
  // Starts afresh when the limits are reached, so no entry may be in use.
  void add(const Key& key, Entry entry);
  void clear();

 private:
  struct Hash {
    size_t operator()(const Key& key) const;
  };

  std::unordered_map<Key, Entry, Hash> entries_;
  std::unordered_set<size_t> seen_once_;  // Hashes.
  size_t bytes_ = 0;
  uint64_t patience_;
  uint64_t misses_ = 0;  // In a row. Clearing does not end it.
};

// One that has a source, but no binary.
struct AbsentKernel {
  std::string name;
  std::string reason;
};

struct Program {
  // Without one, the only kernel is called, as "blocks" blocks, on the arguments "1", "2" and so on.
  detail::ProgramEntry entry = nullptr;
  std::vector<Kernel> kernels;  // Sorted by name.
  std::vector<AbsentKernel> absent_kernels;
  std::map<std::array<const Kernel*, 3>, Kernel> combined;  // By their parts.
  std::map<std::tuple<detail::ExchangeKind, Element, detail::Role>, Kernel> exchanges;
  bool replay = false;

  schedule::Origins origins;
  detail::RuntimeApi* runtime = nullptr;  // Of the latest run.
  int64_t task_nanos = schedule::kFirstTaskNanos;
  GraphCache runs{kRunsRecordedInVain};
  GraphCache calls{kCallsRecordedInVain};
  // A function could reach the run's scalars through a static, so `calls` lasts only while they stay the
  // same.
  std::optional<GraphCache::Key> scalars;
  std::optional<stitch::EdgeCache> edge_cache;
};

}  // namespace tilestitch::run
