// A loaded program, and what is remembered of its runs.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "schedule/recording.h"

namespace tilestitch::schedule {

// An argument or an output, as the program declared it.
struct Declaration {
  std::string name;
  Buffer::Kind kind;
  Element element;
  Region shape;
  Site site;
};

// Recordings, by all that their graphs depend on.
class Recordings {
 public:
  using Key = std::vector<int64_t>;

  struct Entry {
    std::unique_ptr<Recording> recording;  // Null if the code cannot be recorded.
    std::vector<Declaration> declarations;
  };

  Entry* find(const Key& key);
  // Starts afresh when the limits are reached, so no entry may be in use.
  void add(const Key& key, Entry entry);
  void clear();

 private:
  struct Hash {
    size_t operator()(const Key& key) const;
  };

  std::unordered_map<Key, Entry, Hash> entries_;
  size_t bytes_ = 0;
};

struct Program {
  detail::ProgramEntry entry = nullptr;
  std::vector<Kernel> kernels;                              // Sorted by name.
  std::map<std::array<const Kernel*, 3>, Kernel> combined;  // By their parts.
  bool replay = false;

  detail::Host* host = nullptr;  // Of the latest run.
  int64_t pace = kFirstPaceNanos;
  Recordings runs;
  Recordings calls;
  // A function could reach the run's scalars through a static, so `calls` lasts only while they stay the
  // same.
  Recordings::Key scalars;
};

}  // namespace tilestitch::schedule
