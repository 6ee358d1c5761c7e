// Under --check, builds the graph that simpler would, and lists the conflicting pairs that it leaves
// unordered. simpler orders a task after its explicit dependencies and, in an automatic scope, after its
// tensors' allocators and the recorded writers of what it reads. It never orders a writer after a reader.
#pragma once

#include <optional>
#include <unordered_map>

#include <tilestitch/detail/layout.h>

#include "ancestry.h"
#include "pair_list.h"

namespace tilestitch::simpler {

class OrderCheck {
 public:
  void add(const Action& action, const std::vector<TensorUse>& uses,
           const std::vector<detail::TaskId>& after) {
    if (pairs_.is_full()) return;
    graph_.add_node();
    nodes_.push_back({{action, action.kind == Kind::Kernel ? kernel_calls_++ : 0}});
    for (const detail::TaskId task : after) follow(task);
    if (last_wait_) graph_.put_newest_after(*last_wait_);

    conflicts_.clear();
    for (const TensorUse& use : uses) find_conflicts(use);
    report_unordered_conflicts();
    drop_hidden_accesses();

    if (action.kind == Kind::Read || action.kind == Kind::Write) {
      last_wait_ = graph_.newest();  // It is over before anything later is submitted.
      return;
    }
    node_of_task_[action.id] = graph_.newest();
    for (const TensorUse& use : uses) remember(use);
  }

  void forget(const Storage& storage) { histories_.erase(&storage); }

 private:
  using Kind = Action::Kind;

  struct Node {
    PairList::Side side;
    bool follows_a_writer = false;
    size_t last_paired_with = SIZE_MAX;
  };

  struct Access {
    size_t node;
    detail::Layout layout;
    uint64_t base;
    bool writes;
    bool is_recorded;   // simpler will find this write.
    bool has_producer;  // Only then does set_tensor_data wait for it.
    bool is_hidden = false;
  };

  using Accesses = std::multimap<int64_t, Access>;  // By first byte.

  struct History {
    Accesses reads;
    Accesses writes;
    int64_t longest = 0;
  };

  struct Conflict {
    Accesses* list;
    Accesses::iterator earlier;
    const TensorUse* use;
  };

  const Action& action() const { return nodes_.back().side.action; }
  bool is_inferred(const TensorUse& use) const {
    return !action().manual && !use.tensor->manual_dep && !use.is_predicate;
  }

  // An allocating task's write is found through the tensor's owner instead.
  bool is_recorded(const TensorUse& use) const { return use.writes() && !use.is_new() && is_inferred(use); }

  void follow(detail::TaskId task) {
    const auto node = node_of_task_.find(task);
    if (node != node_of_task_.end()) graph_.put_newest_after(node->second);
  }

  // Finds the conflicts of a use, and the edges that simpler makes for it.
  void find_conflicts(const TensorUse& use) {
    if (!action().manual && !use.is_predicate) follow(use.tensor->owner_task_id.raw);
    if (use.tag == TensorArgType::NO_DEP) return;
    History& history = histories_[use.storage->group];
    find_conflicts_in(history.writes, history.longest, use);
    if (use.writes()) find_conflicts_in(history.reads, history.longest, use);
  }

  void find_conflicts_in(Accesses& list, int64_t longest, const TensorUse& use) {
    const detail::Layout layout(use.view.region);
    const detail::ByteRange range = layout.range();
    const auto end = list.lower_bound(range.end);
    for (auto entry = list.lower_bound(range.begin - longest); entry != end; ++entry) {
      const Access& earlier = entry->second;
      if (earlier.layout.range().end <= range.begin) continue;
      const bool conflicts = overlap(earlier.layout, layout);
      if (conflicts) conflicts_.push_back({&list, entry, &use});
      // Between different layouts simpler compares only the ranges.
      if (conflicts || !layout.has_strides_of(earlier.layout)) infer_edge(earlier, use);
    }
  }

  // Adds the edge that simpler would make between two accesses that it takes to overlap.
  void infer_edge(const Access& earlier, const TensorUse& use) {
    if (earlier.base != use.tensor->buffer.addr || !is_inferred(use)) return;
    const bool as_writer = earlier.is_recorded && use.tag != TensorArgType::OUTPUT_EXISTING;
    const bool as_consumer = action().kind == Kind::Write && earlier.has_producer;
    if (as_writer || as_consumer) graph_.put_newest_after(earlier.node);
    nodes_.back().follows_a_writer |= as_writer;
  }

  void report_unordered_conflicts() {
    if (action().kind == Kind::Marker) return;
    std::vector<size_t> rivals;
    rivals.reserve(conflicts_.size());
    for (const Conflict& conflict : conflicts_) rivals.push_back(conflict.earlier->second.node);
    graph_.search_for(std::move(rivals));

    for (const Conflict& conflict : conflicts_) {
      const Access& access = conflict.earlier->second;
      Node& earlier = nodes_[access.node];
      if (graph_.newest_follows(access.node) || earlier.side.action.kind == Kind::Marker) continue;
      if (std::exchange(earlier.last_paired_with, graph_.newest()) == graph_.newest()) continue;
      pairs_.add(hazard(access, *conflict.use), earlier.side, nodes_.back().side, *conflict.use->storage);
    }
  }

  static const char* hazard(const Access& earlier, const TensorUse& use) {
    if (!use.writes()) return "read after write";
    return earlier.writes ? "write after write" : "write after read";
  }

  // Forgets an access that a later write covers and is ordered after: its conflicts are also that write's.
  void drop_hidden_accesses() {
    if (action().kind == Kind::Marker) return;
    hidden_.clear();
    for (const Conflict& conflict : conflicts_) {
      Access& earlier = conflict.earlier->second;
      if (hides(*conflict.use, earlier) && !std::exchange(earlier.is_hidden, true))
        hidden_.push_back(conflict);
    }
    for (const Conflict& conflict : hidden_) conflict.list->erase(conflict.earlier);
  }

  bool hides(const TensorUse& use, const Access& earlier) const {
    if (!use.writes() || !graph_.newest_follows(earlier.node)) return false;
    if (earlier.is_recorded && !is_recorded(use)) return false;  // Later tasks still get an edge from it.
    const detail::ByteRange outer = detail::byte_range(use.view.region);
    const detail::ByteRange inner = earlier.layout.range();
    const bool covers = use.tensor->is_contiguous && outer.begin <= inner.begin && inner.end <= outer.end;
    return covers || detail::Layout(use.view.region) == earlier.layout;
  }

  void remember(const TensorUse& use) {
    // A marker touches nothing, but later tasks get edges from its recorded writes.
    const bool matters = action().kind == Kind::Kernel ? use.tag != TensorArgType::NO_DEP : is_recorded(use);
    if (!matters) return;
    const detail::ByteRange range = detail::byte_range(use.view.region);
    History& history = histories_[use.storage->group];
    history.longest = std::max(history.longest, range.end - range.begin);
    const bool has_producer = use.tensor->owner_task_id.is_valid() || nodes_.back().follows_a_writer;
    const Access access{graph_.newest(),         detail::Layout(use.view.region),
                        use.tensor->buffer.addr, use.writes(),
                        is_recorded(use),        has_producer};
    (use.writes() ? history.writes : history.reads).emplace(range.begin, access);
  }

  Ancestry graph_;
  std::vector<Node> nodes_;  // Indexed like the graph's.
  std::unordered_map<detail::TaskId, size_t> node_of_task_;
  std::optional<size_t> last_wait_;
  size_t kernel_calls_ = 0;
  std::unordered_map<const Storage*, History> histories_;
  PairList pairs_;

  // Of the newest action.
  std::vector<Conflict> conflicts_;
  std::vector<Conflict> hidden_;
};

}  // namespace tilestitch::simpler
