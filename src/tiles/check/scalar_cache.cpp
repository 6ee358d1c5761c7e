#include "tiles/check/scalar_cache.h"

#include <bit>

namespace tilestitch::tiles {
namespace {

// Several times the chip's cache, so by then the chip has evicted them too.
constexpr size_t kMostLines = 2048;

}  // namespace

void ScalarCache::reset(const TaskCheck::State& task, bool is_shared) {
  task_ = &task;
  is_shared_ = is_shared;
  has_unpublished_ = false;
  lines_.clear();
}

template <class Visit>
void ScalarCache::for_each_line(const View& view, const Span& span, const Visit& visit) {
  if (view.origin == nullptr) return;
  for (int64_t index = 0; index < span.count; ++index) {
    const int64_t begin = span.run(index);
    const int64_t end = begin + span.bytes;
    for (int64_t address = begin; address < end;) {
      if (lines_.size() >= kMostLines) flush_all();
      const LinePart part = line_part(view, address, begin, end);
      const int64_t next = std::min(part.line + kLineBytes, end);
      visit(lines_.try_emplace(part.line, Line{&view, task_->races.stamp()}).first->second, part.bytes,
            Span{address, next - address});
      address = next;
    }
  }
}

void ScalarCache::load(const View& view, const GlobalAccess& access) {
  for_each_line(view, access.span, [&](const Line& line, uint64_t bytes, const Span& span) {
    if (is_shared_) task_->races.check_fresh({span, GlobalUse::Load, access.issue}, line.cached_at);
    if ((line.stale & bytes) == 0) return;
    report({Rule::CacheLine, access.issue.instruction, line.overwriter.site},
           "may get old bytes from its core's cache, which held their line before {} at {} wrote them. Call "
           "dcci on them before the load",
           line.overwriter.name, position(line.overwriter.site));
  });
}

void ScalarCache::store(const View& view, const GlobalAccess& access) {
  has_unpublished_ = true;
  for_each_line(view, access.span, [&](Line& line, uint64_t bytes, const Span& /*span*/) {
    line.view = &view;
    line.dirty |= bytes;
    line.stale &= ~bytes;
    line.store = access.issue;
    line.is_published = false;
    if (line.stale == 0) return;
    report(
        {Rule::CacheLine, access.issue.instruction, line.overwriter.site},
        "changes a cache line that its core has held since before {} at {} wrote to it, so writing it back "
        "undoes that. Call dcci on it between them",
        line.overwriter.name, position(line.overwriter.site));
  });
}

void ScalarCache::pass_by(const GlobalAccess& access) {
  if (lines_.empty()) return;
  const Span& span = access.span;
  const Instruction& instruction = access.issue.instruction;
  for (int64_t index = 0; index < span.count; ++index) {
    const int64_t begin = span.run(index);
    const int64_t end = begin + span.bytes;
    for (auto each = lines_.upper_bound(begin - kLineBytes); each != lines_.end() && each->first < end;
         ++each) {
      Line& line = each->second;
      const uint64_t bytes = line_part(*line.view, each->first, begin, end).bytes;
      const bool loads = access.use == GlobalUse::Load;
      if (loads ? (line.dirty & bytes) != 0 : line.dirty != 0) {
        const Instruction& store = line.store.instruction;
        // Hardware is known to lose the store. That the load is stale follows only from the manual.
        report({Rule::CacheLine, instruction, store.site, loads ? Severity::Warning : Severity::Error},
               "{} that {} at {} has left in the core's cache{}. Call dcci on it between them",
               loads ? "goes past a value" : "writes to a 64-byte line", store.name, position(store.site),
               loads ? ", and loads the old one" : ", whose write-back undoes this");
      } else if (!loads) {
        line.stale |= bytes;
        line.overwriter = instruction;
      }
    }
  }
}

void ScalarCache::share_dirty_bytes(int64_t address, const Line& line, const Issue& issue) const {
  for (uint64_t left = line.dirty; left != 0;) {
    const int first = std::countr_zero(left);
    const int count = std::countr_one(left >> first);
    const Span bytes = {address + first, count};
    if (is_shared_) task_->races.add({bytes, GlobalUse::Store, issue}, clocks_);
    if (issue.number != Issue::kNeverEnds && recorder_.follows(*line.view))
      recorder_.write_back_late(issue.instruction, *line.view, bytes);
    left = first + count == kLineBytes ? 0 : left & kWholeLine << (first + count);
  }
}

void ScalarCache::publish() {
  if (!std::exchange(has_unpublished_, false) || (!is_shared_ && !recorder_.is_on())) return;
  for (auto& [address, line] : lines_) {
    if (std::exchange(line.is_published, true)) continue;
    Issue cached = line.store;
    cached.number = Issue::kNeverEnds;
    cached.was_cached = true;
    share_dirty_bytes(address, line, cached);
  }
}

void ScalarCache::claim(const View& view, const LinePart& part, const Issue& issue, bool writes_back) const {
  const bool is_alone = !is_shared_ && view.bytes.room(part.line) >= kLineBytes;
  if (part.bytes == kWholeLine || is_alone || view.origin == nullptr) return;
  task_->lines.claim(view, part, issue, writes_back, clocks_);
}

// `dcci` is null unless it names this line.
void ScalarCache::write_back(int64_t address, const Line& line, const Instruction* dcci) {
  if (line.dirty == 0) return;
  Issue issue = clocks_.issue(line.store.instruction, PIPE_S);
  issue.was_cached = line.is_published;
  if (line.is_published) share_dirty_bytes(address, line, issue);
  issue.instruction = dcci != nullptr ? *dcci : Instruction{"a plain C++ store", issue.instruction.site};
  claim(*line.view, {address, line.dirty}, issue, dcci != nullptr || !line.view->needs_dcci);
}

void ScalarCache::flush_line(int64_t address, const Instruction& dcci) {
  const auto line = lines_.upper_bound(address - kLineBytes);
  if (line == lines_.end() || line->first > address) return;
  write_back(line->first, line->second, &dcci);
  lines_.erase(line);
}

void ScalarCache::flush_all() {
  for (const auto& [address, line] : lines_) write_back(address, line, nullptr);
  lines_.clear();
}

}  // namespace tilestitch::tiles
