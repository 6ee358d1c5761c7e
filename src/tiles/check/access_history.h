// The bytes of global memory that the cores of one task have used, kept to find races between them.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "tiles/check/signals.h"
#include "tiles/check/span.h"

namespace tilestitch::tiles {

// An access to global memory. It must have been made, since what a store wrote is read from memory.
struct GlobalAccess {
  Span span;
  GlobalUse use;
  Issue issue;
  uint64_t began = UINT64_MAX;  // How many accesses the history had just before it was made.
  bool polls = false;           // A load that may be waiting for a signal.

  bool may_signal() const { return use != GlobalUse::Load && span.count * span.bytes <= Signals::kMostBytes; }
};

// For each byte, its last store, and the loads and additions since.
class AccessHistory {
 public:
  struct Record : GlobalAccess {
    uint64_t stamp;      // How many came before it.
    std::string stored;  // Run after run.
  };
  using Filter = std::function<bool(const Record& earlier)>;

  // Loads, or additions, by more cores than this are not all kept.
  explicit AccessHistory(size_t most_users) : most_users_(most_users) {}

  struct Conflicts {
    std::vector<GlobalAccess> certain;  // One for each line of source.
    // A store that another thread made at the same moment, so that memory no longer has the values of both.
    std::optional<GlobalAccess> uncompared;
  };

  // Among the accesses that `matters` accepts. Accesses to the same bytes conflict unless both load, both
  // add, both set a signal, or both store the same values.
  Conflicts find_conflicts(const GlobalAccess& access, const Filter& matters) const;

  // False if there was no room for it.
  bool add(const GlobalAccess& access);

  uint64_t size() const { return added_; }

 private:
  using SharedRecord = std::shared_ptr<const Record>;

  struct Interval {
    int64_t end;
    SharedRecord store;
    std::vector<SharedRecord> users;
  };
  using Intervals = std::map<int64_t, Interval>;  // By first byte. They do not overlap.

  Intervals::iterator cut(Intervals::iterator next, int64_t address);
  void add_run(const SharedRecord& record, int64_t begin, int64_t end);
  void add_user(Interval& interval, const SharedRecord& record) const;

  const size_t most_users_;
  Intervals intervals_;
  uint64_t added_ = 0;
};

}  // namespace tilestitch::tiles
