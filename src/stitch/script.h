// The accesses to one table, from when it is opened, and the edges that they give.
#pragma once

#include <vector>

#include "stitch/table.h"

namespace tilestitch::stitch {

struct Use {
  Mode mode;
  bool begins_task;  // Else the task has the use before this one too.
  Region region;     // Its address is from the table's origin.

  bool is(Mode other_mode, bool other_begins_task, const Region& other, int64_t offset) const {
    return region.address == offset && mode == other_mode && begins_task == other_begins_task &&
           same_layout(region, other);
  }
};

// The uses of one task, as accesses to a table.
class TaskAccesses {
 public:
  const std::vector<Access>& load(const std::vector<Use>& uses, size_t first, Table& table);

 private:
  std::vector<Region> regions_;
  std::vector<Access> accesses_;
};

// Its tasks and joins are numbered from 0.
struct Script {
  // Stitches the uses by themselves. There must be one at least.
  Script(const Coordinates& coordinates, const std::vector<Use>& uses, Stitcher& stitcher);

  // Whether it is the script that these would give.
  bool is(const Coordinates& other_coordinates, const std::vector<Use>& other_uses) const;
  size_t bytes() const;

  std::vector<Use> uses;
  // For each task: how many joins it needs; then, for each of those and for itself, a count of predecessors
  // and their numbers.
  std::vector<uint32_t> links;
  std::vector<uint32_t> tasks;  // Their numbers.
  bool refines;                 // Whether a use adds to the coordinates.
  Coordinates coordinates;
};

}  // namespace tilestitch::stitch
