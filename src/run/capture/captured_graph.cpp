#include "run/capture/captured_graph.h"

#include <algorithm>

#include "stitch/table.h"

namespace tilestitch::run {

// Stitches the graph by itself, to find its inner edges and its boundary.
class CapturedGraph::Linker {
 public:
  Linker(CapturedGraph& graph, bool deterministic) : graph_(graph), deterministic_(deterministic) {}

  void link() {
    std::vector<Entry> recorded;
    recorded.swap(graph_.entries_);
    on_boundary_.resize(graph_.uses_.size());
    tables_.resize(graph_.slots_.size());
    // Being shielded from what comes after is being shielded from what comes before, backwards.
    if (graph_.has_boundary_) {
      stitch::Stitcher backwards;
      open_bases(backwards);
      for (size_t i = recorded.size(); i-- > 0;) {
        if (recorded[i].kind == Kind::Task) add(backwards, recorded[i], /*with_scratch=*/false);
      }
    }
    stitch::Stitcher forwards;
    open_bases(forwards);
    for (const Entry& entry : recorded) link(forwards, entry);
    graph_.linked_ = true;
  }

 private:
  void open_bases(stitch::Stitcher& stitcher) {
    for (size_t i = 0; i < graph_.slots_.size(); ++i) {
      const Slot& slot = graph_.slots_[i];
      if (!slot.is_base) continue;
      if (static_cast<size_t>(slot.shares_table_with) != i) {
        tables_[i] = tables_[static_cast<size_t>(slot.shares_table_with)];
        continue;
      }
      tables_[i] = stitcher.open(&slot.region);
      tables_[i]->reset(slot.coordinates);
    }
  }

  const stitch::Step& add(stitch::Stitcher& stitcher, const Entry& entry, bool with_scratch) {
    accesses_.clear();
    use_of_access_.clear();
    for (uint32_t i = 0; i < entry.use_count; ++i) {
      const Use& use = graph_.uses_[entry.first_use + i];
      const Slot& slot = graph_.slots_[use.slot];
      if (!slot.tracked || (!slot.is_base && !with_scratch)) continue;
      const stitch::Access access{tables_[use.slot], &use.region, mode_of(use.role, deterministic_)};
      if (graph_.has_boundary_ && slot.is_base && !access.table->shields(use.region, access.mode)) {
        on_boundary_[entry.first_use + i] = true;
      }
      accesses_.push_back(access);
      use_of_access_.push_back(static_cast<int32_t>(i));
    }
    return stitcher.add(accesses_.data(), accesses_.size());
  }

  void link(stitch::Stitcher& stitcher, Entry entry) {
    if (entry.kind == Kind::Task) {
      const stitch::Step& step = add(stitcher, entry, /*with_scratch=*/true);
      for (uint32_t i = 0; i < entry.use_count; ++i) {
        if (!on_boundary_[entry.first_use + i]) continue;
        graph_.boundary_.push_back(static_cast<int32_t>(i));
        ++entry.boundary_count;
      }
      append(entry, step);
      return;
    }
    if (entry.kind == Kind::OpenScope || entry.kind == Kind::CloseScope)
      return graph_.entries_.push_back(entry);
    const Region& whole = graph_.slots_[entry.first_use].region;
    stitch::Table*& table = tables_[entry.first_use];
    if (entry.kind == Kind::Release) {
      const stitch::Access access{table, &whole, stitch::Mode::Write};
      use_of_access_.assign(1, stitch::Edge::kExplicit);
      append(entry, stitcher.add(&access, 1));
      stitcher.close(table);
    } else {
      table = stitcher.open(&whole);
      graph_.entries_.push_back(entry);
    }
  }

  void append(const Entry& entry, const stitch::Step& step) {
    for (const stitch::Join& join : step.joins) {
      Entry bare;
      bare.kind = Kind::Join;
      bare.site = entry.site;
      bare.stack = entry.stack;
      bare.first_use = entry.first_use;
      bare.use_count = entry.use_count;
      append(bare, &step.join_edges[join.first_edge], join.edge_count);
    }
    append(entry, step.edges.data(), step.edges.size());
  }

  void append(Entry entry, const stitch::Edge* edges, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      graph_.edges_.push_back(
          {edges[i].from, use_of_access_[static_cast<size_t>(edges[i].access)], edges[i].earlier});
    }
    entry.edge_count = static_cast<uint32_t>(count);
    graph_.entries_.push_back(entry);
  }

  CapturedGraph& graph_;
  const bool deterministic_;
  std::vector<bool> on_boundary_;
  std::vector<stitch::Table*> tables_;
  std::vector<stitch::Access> accesses_;
  std::vector<int32_t> use_of_access_;
};

class CapturedGraph::Player {
 public:
  Player(CapturedGraph& graph, Submitter& submitter)
      : graph_(graph),
        submitter_(submitter),
        runtime_(submitter.runtime()),
        needs_operands_(submitter.observed() || submitter.deterministic()),
        first_node_(runtime_.queue.size()),
        words_(graph_.words_.data()),
        relocations_(graph_.relocations_.data()),
        edges_(graph_.edges_.data()),
        boundary_(graph_.boundary_.data()),
        nodes_(graph_.nodes_.data()),
        next_node_(nodes_) {}

  void place(size_t slot, const detail::TensorView& view) {
    graph_.buffers_[slot] = &buffer_of(view);
    graph_.shifts_[slot] = view.region.address - graph_.slots_[slot].region.address;
  }

  void play(const Entry& entry) {
    if (entry.kind == Kind::Task || entry.kind == Kind::Join) return play_node(entry);
    if (entry.kind == Kind::Release) return play_release(entry);
    if (entry.kind == Kind::OpenScope)
      return submitter_.open_scope(graph_.labels_[entry.first_use], entry.stack);
    if (entry.kind == Kind::CloseScope) return submitter_.close_scope();
    const Region& shape = graph_.slots_[entry.first_use].region;
    const bool zeroed = entry.kind == Kind::AllocateZeroed;
    Buffer& buffer = submitter_.allocate_scratch(shape, zeroed, entry.site, /*tracked=*/false);
    place(entry.first_use, {&buffer, buffer.whole});
  }

 private:
  void play_node(const Entry& entry) {
    submitter_.check_cancelled();
    detail::Submission submission;
    submission.kernel = entry.kernel;
    submission.word_count = entry.word_count;
    submission.blocks = entry.blocks;
    submission.together = entry.together;
    submission.stack = entry.stack;
    submission.site = entry.site;
    if (needs_operands_) give_operands(entry, submission);

    std::vector<stitch::Edge>& outer = runtime_.edges;
    outer.clear();
    *next_node_ =
        entry.boundary_count == 0 ? submitter_.reuse(submission) : stitch_boundary(entry, submission);

    uint64_t* room = submitter_.begin_node(submission, outer.size() + entry.edge_count);
    for (const stitch::Edge& edge : outer) *room++ = edge.from;
    for (uint32_t i = 0; i < entry.edge_count; ++i) *room++ = nodes_[edges_[i].from];
    std::copy_n(words_, entry.word_count, room);
    const int64_t* shifts = graph_.shifts_.data();
    for (uint32_t i = 0; i < entry.relocation_count; ++i) {
      const Relocation relocation = relocations_[i];
      room[relocation.word] = words_[relocation.word] + static_cast<uint64_t>(shifts[relocation.slot]);
    }
    if (entry.is_exchange) submitter_.number_exchange(room);
    if (submitter_.observed()) {
      append_inner_edges(entry);
      submitter_.observe(submission, outer.data(), outer.size());
    }
    submitter_.end_node<std::memory_order_release>();

    ++next_node_;
    words_ += entry.word_count;
    relocations_ += entry.relocation_count;
    edges_ += entry.edge_count;
  }

  void play_release(const Entry& entry) {
    runtime_.edges.clear();
    append_inner_edges(entry);
    *next_node_++ = runtime_.stitcher->add_bare();
    submitter_.append_release(*graph_.buffers_[entry.first_use], runtime_.edges.data(),
                              runtime_.edges.size());
    edges_ += entry.edge_count;
  }

  void append_inner_edges(const Entry& entry) {
    for (uint32_t i = 0; i < entry.edge_count; ++i) {
      runtime_.edges.push_back({nodes_[edges_[i].from], edges_[i].access, edges_[i].earlier});
    }
  }

  const detail::TensorView& move_use(const Entry& entry, size_t index) {
    const Use& use = graph_.uses_[entry.first_use + index];
    detail::TensorView& view = graph_.views_[index];
    view.handle = graph_.buffers_[use.slot];
    view.region = use.region;
    view.region.address = use.region.address + graph_.shifts_[use.slot];
    return view;
  }

  void give_operands(const Entry& entry, detail::Submission& submission) {
    for (uint32_t i = 0; i < entry.use_count; ++i) {
      graph_.operands_[i] = {&move_use(entry, i), graph_.uses_[entry.first_use + i].role};
    }
    submission.operands = graph_.operands_.data();
    submission.operand_count = entry.use_count;
  }

  // Leaves the edges from outside in runtime_.edges.
  Node stitch_boundary(const Entry& entry, const detail::Submission& submission) {
    stitch::Access* accesses = runtime_.accesses.data();
    for (uint32_t i = 0; i < entry.boundary_count; ++i) {
      const auto index = static_cast<size_t>(boundary_[i]);
      const detail::TensorView& view = move_use(entry, index);
      const detail::Role role = graph_.uses_[entry.first_use + index].role;
      accesses[i] = {buffer_of(view).table, &view.region, mode_of(role, submitter_.deterministic())};
    }
    const stitch::Step& step = submitter_.stitch(submission, accesses, entry.boundary_count, boundary_);
    for (const stitch::Edge& edge : step.edges) {
      if (is_own(edge.from)) continue;
      const int32_t operand = edge.access == stitch::Edge::kExplicit ? edge.access : boundary_[edge.access];
      runtime_.edges.push_back({edge.from, operand, edge.earlier});
    }
    boundary_ += entry.boundary_count;
    return step.node;
  }

  // The captured edges already order the graph's own nodes. A join made while playing is not one of them.
  bool is_own(Node node) const {
    if (node < first_node_) return false;
    const bool has_no_joins = next_node_ > nodes_ && node <= next_node_[-1] &&
                              next_node_[-1] - first_node_ == static_cast<Node>(next_node_ - nodes_ - 1);
    return has_no_joins || std::binary_search(nodes_, next_node_, node);
  }

  CapturedGraph& graph_;
  Submitter& submitter_;
  Runtime& runtime_;
  const bool needs_operands_;
  const Node first_node_;
  const uint64_t* words_;
  const Relocation* relocations_;
  const stitch::Edge* edges_;
  const int32_t* boundary_;
  Node* const nodes_;
  Node* next_node_;
};

void CapturedGraph::play(Submitter& submitter, const std::vector<const detail::TensorView*>& bases) {
  if (!linked_) {
    Linker(*this, submitter.deterministic()).link();
    nodes_.resize(entries_.size());
    buffers_.resize(slots_.size());
    shifts_.resize(slots_.size());
  }
  Player player(*this, submitter);
  size_t next_base = 0;
  for (size_t slot = 0; next_base < bases.size(); ++slot) {
    if (slots_[slot].is_base) player.place(slot, *bases[next_base++]);
  }
  for (const Entry& entry : entries_) player.play(entry);
  submitter.flush();
}

size_t CapturedGraph::bytes() const {
  const size_t for_each_use = sizeof(Use) + sizeof(Relocation) + sizeof(stitch::Edge);
  return sizeof(*this) + slots_.size() * sizeof(Slot) + uses_.size() * for_each_use +
         entries_.size() * (sizeof(Entry) + sizeof(Node)) + words_.size() * sizeof(uint64_t) +
         labels_.size() * sizeof(std::string);
}

}  // namespace tilestitch::run
