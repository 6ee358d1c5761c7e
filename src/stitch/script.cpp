#include "stitch/script.h"

#include <algorithm>

namespace tilestitch::stitch {

const std::vector<Access>& TaskAccesses::load(const std::vector<Use>& uses, size_t first, Table& table) {
  size_t count = 1;
  while (first + count < uses.size() && !uses[first + count].begins_task) ++count;
  regions_.resize(count);
  accesses_.resize(count);
  for (size_t i = 0; i < count; ++i) {
    regions_[i] = uses[first + i].region;
    regions_[i].address += table.coordinates().origin();
    accesses_[i] = {&table, &regions_[i], uses[first + i].mode};
  }
  return accesses_;
}

Script::Script(const Coordinates& coordinates, const std::vector<Use>& uses, Stitcher& stitcher)
    : uses(uses), coordinates(coordinates) {
  Table& table = *stitcher.open(&uses[0].region);
  table.reset(coordinates);
  const Node first = stitcher.add_bare() + 1;
  const auto append = [&](const Edge* edges, size_t count) {
    links.push_back(static_cast<uint32_t>(count));
    for (size_t i = 0; i < count; ++i) links.push_back(static_cast<uint32_t>(edges[i].from - first));
  };
  TaskAccesses task;
  for (size_t use = 0; use < uses.size();) {
    const std::vector<Access>& accesses = task.load(uses, use, table);
    const Step& step = stitcher.add(accesses.data(), accesses.size());
    links.push_back(static_cast<uint32_t>(step.joins.size()));
    for (const Join& join : step.joins) append(&step.join_edges[join.first_edge], join.edge_count);
    append(step.edges.data(), step.edges.size());
    tasks.push_back(static_cast<uint32_t>(step.node - first));
    use += accesses.size();
  }
  refines = !table.coordinates().same_pitches(coordinates);
  stitcher.close(&table);
}

bool Script::is(const Coordinates& other_coordinates, const std::vector<Use>& other_uses) const {
  const auto same = [](const Use& a, const Use& b) {
    return a.is(b.mode, b.begins_task, b.region, b.region.address);
  };
  return coordinates.same_pitches(other_coordinates) &&
         std::equal(uses.begin(), uses.end(), other_uses.begin(), other_uses.end(), same);
}

size_t Script::bytes() const {
  return sizeof(*this) + uses.size() * sizeof(Use) + (links.capacity() + tasks.capacity()) * sizeof(uint32_t);
}

}  // namespace tilestitch::stitch
