// Under --check, builds the graph that simpler would, and lists the conflicting pairs that it leaves
// unordered. simpler orders a task after its explicit dependencies and, in an automatic scope, after its
// tensors' allocators and the recorded writers of what it reads. It never orders a writer after a reader.
#pragma once

#include <cinttypes>
#include <map>
#include <unordered_map>

#include "overlap.h"
#include "step.h"

namespace tilestitch::simpler {

class OrderCheck {
 public:
  using Kind = Step::Kind;

  ~OrderCheck() {
    if (pairs_ == 0) return;
    std::fprintf(stderr, "tilestitch: check: %s%zu conflicting pairs that simpler would leave unordered",
                 pairs_ >= kMostPairs ? "at least " : "", pairs_);
    if (shown_ < pairs_) std::fprintf(stderr, "; only %zu are listed for any two lines", kShownForTwoLines);
    std::fprintf(stderr, "\n");
  }

  void add(const Step& step, const std::vector<Use>& uses, const std::vector<detail::TaskId>& after) {
    if (pairs_ >= kMostPairs) return;
    const size_t self = nodes_.size();
    nodes_.push_back({step, step.kind == Kind::Kernel ? kernel_calls_++ : 0});
    for (const detail::TaskId id : after) follow(id);
    if (last_wait_ != kNone) nodes_[self].before.push_back(last_wait_);

    conflicts_.clear();
    for (const Use& use : uses) look_back(use);
    mark_ancestors();
    for (const Conflict& conflict : conflicts_) settle(conflict);
    for (const Conflict& conflict : conflicts_) drop_if_hidden(conflict);
    for (Accesses::iterator entry : hidden_) entry->second.list->erase(entry);
    hidden_.clear();
    for (const Use& use : uses) remember(use);

    if (step.kind == Kind::Read || step.kind == Kind::Write) {
      last_wait_ = self;
    } else {
      node_of_task_[step.id] = self;
    }
  }

  void forget(const Memory& memory) { histories_.erase(&memory); }

 private:
  static constexpr size_t kNone = SIZE_MAX;
  static constexpr size_t kShownForTwoLines = 20;
  static constexpr size_t kMostPairs = 100000;

  struct Node {
    Step step;
    size_t number;  // Among the kernel calls.
    std::vector<size_t> before = {};
    size_t ancestor_of = kNone;
    size_t reported_with = kNone;
  };

  struct Access;
  using Accesses = std::multimap<int64_t, Access>;  // By first byte.

  struct Access {
    size_t node;
    Region region;
    uint64_t base;
    bool writes;
    bool is_recorded;  // simpler will find this write.
    bool has_producer;
    Accesses* list;
    bool is_hidden = false;
  };

  struct History {
    Accesses reads;
    Accesses writes;
    int64_t longest = 0;
  };

  struct Conflict {
    Accesses::iterator earlier;
    const Use* use;
  };

  static bool same_strides(const Region& a, const Region& b) {
    return a.rank == b.rank && a.element_bytes == b.element_bytes &&
           std::equal(a.stride, a.stride + a.rank, b.stride);
  }

  const Step& step() const { return nodes_.back().step; }
  bool is_inferred(const Use& use) const {
    return !step().manual && !use.tensor->manual_dep && !use.is_predicate;
  }

  // An allocating task's write is found through the tensor's owner instead.
  bool is_recorded(const Use& use) const {
    return use.writes() && use.tag != TensorArgType::OUTPUT && is_inferred(use);
  }

  void follow(detail::TaskId task) {
    const auto node = node_of_task_.find(task);
    if (node != node_of_task_.end()) nodes_.back().before.push_back(node->second);
  }

  void look_back(const Use& use) {
    if (!step().manual && !use.is_predicate) follow(use.tensor->owner_task_id.raw);
    if (use.tag == TensorArgType::NO_DEP) return;
    const Region& region = use.view.region;
    const detail::ByteRange range = detail::byte_range(region);
    History& history = histories_[use.memory];
    for (Accesses* list : {&history.writes, &history.reads}) {
      if (list == &history.reads && !use.writes()) return;
      const auto end = list->lower_bound(range.end);
      for (auto entry = list->lower_bound(range.begin - history.longest); entry != end; ++entry) {
        const Access& earlier = entry->second;
        if (detail::byte_range(earlier.region).end <= range.begin) continue;
        const bool conflicts = share_a_byte(earlier.region, region);
        if (conflicts) conflicts_.push_back({entry, &use});
        // Between different layouts simpler compares only the ranges.
        const bool is_seen = earlier.base == use.tensor->buffer.addr && is_inferred(use) &&
                             (conflicts || !same_strides(earlier.region, region));
        const bool as_writer = earlier.is_recorded && use.tag != TensorArgType::OUTPUT_EXISTING;
        const bool as_consumer = step().kind == Kind::Write && earlier.has_producer;
        if (is_seen && (as_writer || as_consumer)) nodes_.back().before.push_back(earlier.node);
        if (is_seen && as_writer) found_producer_ = nodes_.size() - 1;
      }
    }
  }

  // Goes back only until it has met every node that this one conflicts with.
  void mark_ancestors() {
    const size_t self = nodes_.size() - 1;
    std::vector<size_t> wanted;
    wanted.reserve(conflicts_.size());
    for (const Conflict& conflict : conflicts_) wanted.push_back(conflict.earlier->second.node);
    std::sort(wanted.rbegin(), wanted.rend());
    std::vector<size_t> queue = {self};
    for (size_t next = 0; next < queue.size(); ++next) {
      while (!wanted.empty() && nodes_[wanted.back()].ancestor_of == self) wanted.pop_back();
      if (wanted.empty()) return;
      for (const size_t node : nodes_[queue[next]].before) {
        if (node >= wanted.back() && std::exchange(nodes_[node].ancestor_of, self) != self)
          queue.push_back(node);
      }
    }
  }

  void settle(const Conflict& conflict) {
    const size_t self = nodes_.size() - 1;
    const Access& access = conflict.earlier->second;
    Node& earlier = nodes_[access.node];
    if (earlier.ancestor_of == self || earlier.step.kind == Kind::Marker || step().kind == Kind::Marker)
      return;
    if (std::exchange(earlier.reported_with, self) == self) return;
    ++pairs_;
    if (++listed_[{earlier.step.site.line, step().site.line}] > kShownForTwoLines) return;
    ++shown_;

    const bool writes = conflict.use->writes();
    const char* hazard = !writes         ? "read after write"
                         : access.writes ? "write after write"
                                         : "write after read";
    const char* name = conflict.use->memory->name;
    std::fprintf(stderr, "tilestitch: check: simpler would leave a %s unordered: ", hazard);
    print(earlier);
    std::fprintf(stderr, " and ");
    print(nodes_[self]);
    std::fprintf(stderr, name != nullptr ? ", on the tensor '%s'" : ", on %s",
                 name != nullptr ? name : "a tensor in device memory");
    std::fprintf(stderr, ". Unless they touch different elements, add a dependency.\n");
  }

  static void print(const Node& node) {
    const Step& step = node.step;
    if (step.kind == Kind::Kernel) {
      std::fprintf(stderr, "'%s' (task %zu, %s:%" PRId64 ")", step.name, node.number, step.site.file,
                   step.site.line);
    } else {
      std::fprintf(stderr, "%s (%s:%" PRId64 ")", step.name, step.site.file, step.site.line);
    }
  }

  // Whoever conflicts with an access that a later write covers and follows also conflicts with that write.
  void drop_if_hidden(const Conflict& conflict) {
    Access& earlier = conflict.earlier->second;
    const Use& use = *conflict.use;
    if (!use.writes() || nodes_[earlier.node].ancestor_of != nodes_.size() - 1) return;
    if ((earlier.is_recorded && !is_recorded(use)) || step().kind == Kind::Marker) return;
    const Region& region = use.view.region;
    const detail::ByteRange outer = detail::byte_range(region);
    const detail::ByteRange inner = detail::byte_range(earlier.region);
    const bool is_same = region.address == earlier.region.address && same_strides(region, earlier.region) &&
                         std::equal(region.shape, region.shape + region.rank, earlier.region.shape);
    const bool covers = use.tensor->is_contiguous && outer.begin <= inner.begin && inner.end <= outer.end;
    if ((is_same || covers) && !std::exchange(earlier.is_hidden, true)) hidden_.push_back(conflict.earlier);
  }

  void remember(const Use& use) {
    const size_t self = nodes_.size() - 1;
    const bool is_over = step().kind == Kind::Read || step().kind == Kind::Write;
    const bool matters = step().kind == Kind::Kernel ? use.tag != TensorArgType::NO_DEP : is_recorded(use);
    if (is_over || !matters) return;
    const detail::ByteRange range = detail::byte_range(use.view.region);
    History& history = histories_[use.memory];
    history.longest = std::max(history.longest, range.end - range.begin);
    Accesses& list = use.writes() ? history.writes : history.reads;
    const bool has_producer = use.tensor->owner_task_id.is_valid() || found_producer_ == self;
    list.emplace(range.begin, Access{self, use.view.region, use.tensor->buffer.addr, use.writes(),
                                     is_recorded(use), has_producer, &list});
  }

  std::vector<Node> nodes_;
  std::unordered_map<detail::TaskId, size_t> node_of_task_;
  std::unordered_map<const Memory*, History> histories_;
  std::vector<Conflict> conflicts_;
  std::vector<Accesses::iterator> hidden_;
  std::map<std::pair<int64_t, int64_t>, size_t> listed_;  // By the two lines.
  size_t last_wait_ = kNone;
  size_t found_producer_ = kNone;  // The last node that simpler orders after a recorded writer.
  size_t kernel_calls_ = 0;
  size_t pairs_ = 0;
  size_t shown_ = 0;
};

}  // namespace tilestitch::simpler
