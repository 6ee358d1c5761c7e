// Finds the writers that a level-3 task waits for. As in simpler, only a read waits: a writer is ordered
// after no reader, and after no other writer. One thread uses it, in the order in which the tasks are
// written.
#pragma once

#include <map>
#include <set>

#include <tilestitch/stitch.h>

namespace tilestitch::simpler {

struct View {
  View(uint64_t memory, int64_t offset, int32_t element_bytes, const std::vector<int64_t>& shape,
       const std::vector<int64_t>& strides);

  uint64_t memory;  // Views with different numbers never overlap.
  Region region;    // Its address counts from the start of that memory.
};

class TaskOrder {
 public:
  using Task = uint64_t;

  std::set<Task> writers_of(const View& view);
  void add_writer(Task task, const View& view);

 private:
  struct Memory {
    stitch::Table* table = nullptr;
    std::vector<Region> layouts;
    std::vector<std::pair<Task, Region>> writes;
  };

  Memory& memory_of(const View& view);
  const stitch::Step& add(const Memory& memory, const Region& region, stitch::Mode mode);
  void stitch_write(const Memory& memory, Task task, const Region& region);

  stitch::Stitcher stitcher_;
  std::map<uint64_t, Memory> memories_;
  std::map<stitch::Node, Task> writers_;
  std::multimap<stitch::Node, stitch::Node> joined_;  // What each join waits for.
};

}  // namespace tilestitch::simpler
