// Reuses the edges that a table gave in earlier runs of a program.
//
// A table's edges depend on nothing but its pitches and the accesses to it. So those are noted, and when two
// runs agree they become a script, with which later accesses are only compared. At the first difference the
// table catches up with what it has missed, and is stitched as usual from there on. Nothing is assumed of the
// program, and a table that changes with every run costs the others nothing.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "stitch/script.h"
#include "stitch/stamps.h"

namespace tilestitch::stitch {

// What became of one table in earlier runs.
struct Precedent {
  const Script* script = nullptr;  // Of the draft, once two runs have agreed on that.
  int runs_to_skip = 0;
  bool repeated = false;  // The latest run added nothing to the draft, and changed nothing.
  std::vector<Use> draft;
  Coordinates coordinates;
};

// How far an open table has come in its script, or else in its draft.
struct Cursor {
  const Script* script;
  const Use* next;
  const Use* end;
  const uint32_t* link;
  uint64_t task;            // The latest that used the table,
  size_t uses_of_task;      // and how often.
  std::vector<Node> nodes;  // This run's numbers for those of the script.
  Precedent* precedent;
  Table* table;
};

// After std::bad_alloc it can only be destroyed.
class EdgeCache {
 public:
  void begin_run();

  // For a table that has just been opened. Its precedent is the table that came in the same turn at the same
  // `place` of the program; a wrong guess only costs time.
  void attach(Table& table, int64_t place);
  // Before the table is closed. It never allocates.
  void detach(Table& table);

  // As stitcher.add(), but only the `from` of an edge means anything.
  const Step& add(Stitcher& stitcher, const Access* accesses, size_t count, const Node* after,
                  size_t after_count);
  // If not, the stitcher may be called directly.
  static bool watches_any(const Access* accesses, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      if (accesses[i].table->cursor != nullptr) return true;
    }
    return false;
  }

  // Whether the latest task had accesses, and none needed stitching.
  bool reused_all() const { return reused_all_; }
  // Of this run: edges of joins that a table made for the second time, as it caught up.
  uint64_t repeated_edges() const { return repeated_edges_; }

 private:
  struct Place {
    std::deque<Precedent> precedents;
    size_t next = 0;
  };

  const Script* find_script(const Precedent& precedent);
  void compare(Cursor& cursor, const Access& access);
  void write(Cursor& cursor, const Access& access);
  void depart(Cursor& cursor);
  void catch_up(const Cursor& cursor, size_t uses);
  void follow(Cursor& cursor, Stitcher& stitcher);
  void stitch_the_rest(Stitcher& stitcher, const Access* accesses, size_t count, const Node* after,
                       size_t after_count);
  void wait_for(Node node);
  void keep_joins(const Step& step);

  std::unordered_map<int64_t, Place> places_;
  // By a hash of their uses. The layers of a model share theirs, which keeps them in the processor's cache.
  std::unordered_multimap<uint64_t, Script> scripts_;
  size_t precedent_bytes_ = 0;
  size_t script_bytes_ = 0;
  Stitcher linker_;
  Pool<Cursor> cursors_;
  uint64_t task_ = 0;
  uint64_t repeated_edges_ = 0;
  bool reused_all_ = false;

  // Working lists.
  Step step_;
  DistinctEdges linked_;
  std::vector<Cursor*> used_;
  std::vector<Access> unknown_;
  TaskAccesses missed_;
};

}  // namespace tilestitch::stitch
