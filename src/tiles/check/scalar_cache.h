// The cache through which a core's plain C++ reaches global memory. Nothing keeps it coherent: tile
// instructions and other cores go past it, and only dcci writes a line back and drops it.
#pragma once

#include "tiles/check/task_check.h"
#include "tiles/peers/peer_recorder.h"

namespace tilestitch::tiles {

class ScalarCache {
 public:
  using View = TaskCheck::State::View;

  ScalarCache(PipeClocks& clocks, PeerRecorder& recorder) : clocks_(clocks), recorder_(recorder) {}

  // `is_shared` says whether the task has other cores.
  void reset(const TaskCheck::State& task, bool is_shared);

  void load(const View& view, const GlobalAccess& access);
  void store(const View& view, const GlobalAccess& access);

  // An instruction's access. It is reported if it meets a plain store that is still here.
  void pass_by(const GlobalAccess& access);

  // The core signals others, which cannot see the stores that are still here.
  void publish();

  void flush_line(int64_t address, const Instruction& dcci);
  void flush_all();

  // A write of part of a line, of which other cores may write the rest.
  void claim(const View& view, const LinePart& part, const Issue& issue, bool writes_back) const;

 private:
  struct Line {
    const View* view;
    uint64_t cached_at;  // The task's stamp.
    uint64_t dirty = 0;
    Issue store = {};    // The last that made it dirty.
    uint64_t stale = 0;  // What `overwriter` has since stored past the cache.
    Instruction overwriter = {};
    bool is_published = false;
  };

  template <class Visit>
  void for_each_line(const View& view, const Span& span, const Visit& visit);
  void share_dirty_bytes(int64_t address, const Line& line, const Issue& issue) const;
  void write_back(int64_t address, const Line& line, const Instruction* dcci);

  PipeClocks& clocks_;
  PeerRecorder& recorder_;
  const TaskCheck::State* task_ = nullptr;
  bool is_shared_ = false;
  bool has_unpublished_ = false;
  std::map<int64_t, Line> lines_;  // By address.
};

}  // namespace tilestitch::tiles
