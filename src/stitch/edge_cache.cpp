#include "stitch/edge_cache.h"

#include <algorithm>
#include <utility>

#include "stitch/mix.h"

namespace tilestitch::stitch {
namespace {

// Tables beyond these are stitched as usual.
constexpr size_t kMaxPrecedentBytes = size_t{8} << 20;
constexpr size_t kMaxScriptBytes = size_t{8} << 20;
// A table that is used more has long since made its cuts, and finds its tiles as fast as a script would.
constexpr size_t kMaxUses = 4096;
// After a draft has grown too long. Later runs may be shorter, as when decoding follows a prompt.
constexpr int kRunsToSkip = 16;
constexpr size_t kFirstUses = 4;

void point(Cursor& cursor, const std::vector<Use>& uses, size_t next) {
  cursor.next = uses.data() + next;
  cursor.end = uses.data() + uses.size();
}

}  // namespace

void EdgeCache::begin_run() {
  // Most of so many scripts are those of runs long past.
  if (script_bytes_ >= kMaxScriptBytes) {
    places_.clear();
    scripts_.clear();
    precedent_bytes_ = script_bytes_ = 0;
  }
  for (auto& place : places_) place.second.next = 0;
  repeated_edges_ = 0;
}

void EdgeCache::attach(Table& table, int64_t place) {
  Place& here = places_[place];
  if (here.next == here.precedents.size()) {
    if (precedent_bytes_ >= kMaxPrecedentBytes) return;
    here.precedents.emplace_back();
    precedent_bytes_ += sizeof(Precedent);
  }
  Precedent& precedent = here.precedents[here.next++];
  if (precedent.runs_to_skip > 0) {
    --precedent.runs_to_skip;
    return;
  }
  if (precedent.script == nullptr && precedent.repeated && !precedent.draft.empty()) {
    precedent.script = find_script(precedent);
  }
  const Script* script = precedent.script;
  if (!table.coordinates().same_pitches(script != nullptr ? script->coordinates : precedent.coordinates)) {
    precedent.coordinates = table.coordinates();
    precedent.draft.clear();
    script = precedent.script = nullptr;
  }
  precedent.repeated = true;

  Cursor& cursor = *cursors_.take();
  cursor.script = script;
  point(cursor, script != nullptr ? script->uses : precedent.draft, 0);
  cursor.link = script != nullptr ? script->links.data() : nullptr;
  cursor.nodes.clear();
  cursor.precedent = &precedent;
  cursor.table = &table;
  table.cursor = &cursor;
}

void EdgeCache::detach(Table& table) {
  if (table.cursor != nullptr) cursors_.give_back(std::exchange(table.cursor, nullptr));
}

const Script* EdgeCache::find_script(const Precedent& precedent) {
  uint64_t hash = 0;
  for (const Use& use : precedent.draft) {
    hash = mix(mix(hash, use.region.address), detail::element_count(use.region));
  }
  const auto alike = scripts_.equal_range(hash);
  for (auto known = alike.first; known != alike.second; ++known) {
    if (known->second.is(precedent.coordinates, precedent.draft)) return &known->second;
  }
  if (script_bytes_ >= kMaxScriptBytes) return nullptr;
  const Script& script =
      scripts_.emplace(hash, Script(precedent.coordinates, precedent.draft, linker_))->second;
  script_bytes_ += script.bytes();
  return &script;
}

const Step& EdgeCache::add(Stitcher& stitcher, const Access* accesses, size_t count, const Node* after,
                           size_t after_count) {
  ++task_;
  used_.clear();
  clear(step_);
  for (size_t i = 0; i < count; ++i) {
    if (Cursor* cursor = accesses[i].table->cursor) compare(*cursor, accesses[i]);
  }
  size_t followed = 0;
  for (Cursor* cursor : used_) {
    const bool lacks_a_use = cursor->next != cursor->end && !cursor->next->begins_task;
    if (lacks_a_use) depart(*cursor);
    if (cursor->script == nullptr) continue;
    follow(*cursor, stitcher);
    followed += cursor->uses_of_task;
  }

  reused_all_ = count > 0 && followed == count;
  if (followed == 0 && step_.joins.empty()) return stitcher.add(accesses, count, after, after_count);
  if (reused_all_ && after_count == 0) {
    step_.node = stitcher.add_bare();
  } else {
    stitch_the_rest(stitcher, accesses, count, after, after_count);
  }
  for (Cursor* cursor : used_) {
    if (cursor->script != nullptr) cursor->nodes.push_back(step_.node);
  }
  return step_;
}

[[gnu::always_inline]] inline void EdgeCache::compare(Cursor& cursor, const Access& access) {
  const bool begins_task = cursor.task != task_;
  if (begins_task) {
    cursor.task = task_;
    cursor.uses_of_task = 0;
    used_.push_back(&cursor);
  }
  Table& table = *access.table;
  const int64_t offset = table.coordinates().offset_of(*access.region);
  if (cursor.next == cursor.end || !cursor.next->is(access.mode, begins_task, *access.region, offset)) {
    return write(cursor, access);
  }
  ++cursor.next;
  ++cursor.uses_of_task;
  // Recorded functions look at the coordinates, so those must be as if the table were stitched.
  if (cursor.script != nullptr && cursor.script->refines && cursor.nodes.empty()) table.adapt(*access.region);
}

// Puts the access in place of the rest of the draft.
void EdgeCache::write(Cursor& cursor, const Access& access) {
  depart(cursor);
  std::vector<Use>& draft = cursor.precedent->draft;
  if (draft.size() == draft.capacity()) {
    if (draft.size() >= kMaxUses || precedent_bytes_ >= kMaxPrecedentBytes) {
      cursor.precedent->runs_to_skip = kRunsToSkip;
      return detach(*access.table);
    }
    const size_t more = std::max(draft.size(), kFirstUses);
    draft.reserve(draft.size() + more);
    precedent_bytes_ += more * sizeof(Use);
  }
  draft.push_back({access.mode, cursor.uses_of_task++ == 0, *access.region});
  draft.back().region.address = access.table->coordinates().offset_of(*access.region);
  point(cursor, draft, draft.size());
}

// Leaves the table with no script, at the end of its draft.
void EdgeCache::depart(Cursor& cursor) {
  Precedent& precedent = *cursor.precedent;
  const size_t agreed = precedent.draft.size() - static_cast<size_t>(cursor.end - cursor.next);
  if (cursor.script != nullptr) catch_up(cursor, agreed - cursor.uses_of_task);
  cursor.script = precedent.script = nullptr;
  precedent.repeated = false;
  precedent.draft.resize(agreed);
  point(cursor, precedent.draft, agreed);
}

// Tells the table of the tasks that it has missed, which had so many uses.
void EdgeCache::catch_up(const Cursor& cursor, size_t uses) {
  for (size_t use = 0, task = 0; use < uses; ++task) {
    const std::vector<Access>& accesses = missed_.load(cursor.script->uses, use, *cursor.table);
    const Node node = cursor.nodes[cursor.script->tasks[task]];
    const Step& step = cursor.table->recall(accesses.data(), accesses.size(), node);
    keep_joins(step);
    repeated_edges_ += step.join_edges.size();
    use += accesses.size();
  }
}

// Makes the task's joins and edges.
[[gnu::always_inline]] inline void EdgeCache::follow(Cursor& cursor, Stitcher& stitcher) {
  const uint32_t* link = cursor.link;
  for (uint32_t joins = *link++; joins > 0; --joins) {
    const Join join{stitcher.add_bare(), step_.join_edges.size(), *link++};
    for (size_t i = 0; i < join.edge_count; ++i) {
      step_.join_edges.push_back({cursor.nodes[*link++], Edge::kExplicit, Mode::Write});
    }
    step_.joins.push_back(join);
    cursor.nodes.push_back(join.node);
  }
  for (uint32_t edges = *link++; edges > 0; --edges) wait_for(cursor.nodes[*link++]);
  cursor.link = link;
}

void EdgeCache::stitch_the_rest(Stitcher& stitcher, const Access* accesses, size_t count, const Node* after,
                                size_t after_count) {
  unknown_.clear();
  for (size_t i = 0; i < count; ++i) {
    const Cursor* cursor = accesses[i].table->cursor;
    if (cursor == nullptr || cursor->script == nullptr) unknown_.push_back(accesses[i]);
  }
  const Step& step = stitcher.add(unknown_.data(), unknown_.size(), after, after_count);
  keep_joins(step);
  for (const Edge& edge : step.edges) wait_for(edge.from);
  step_.node = step.node;
  step_.forgotten_edges = step.forgotten_edges;
}

[[gnu::always_inline]] inline void EdgeCache::wait_for(Node node) {
  linked_.add(step_.edges, node, Edge::kExplicit, Mode::Write);
}

void EdgeCache::keep_joins(const Step& step) {
  for (const Join& join : step.joins) {
    step_.joins.push_back({join.node, step_.join_edges.size() + join.first_edge, join.edge_count});
  }
  step_.join_edges.insert(step_.join_edges.end(), step.join_edges.begin(), step.join_edges.end());
}

}  // namespace tilestitch::stitch
