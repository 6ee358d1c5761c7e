#include "tiles/check/cache_lines.h"

#include <algorithm>
#include <utility>

#include <tilestitch/error.h>

namespace tilestitch::tiles {
namespace {

constexpr int64_t kLineBytes = 64;

// Limits on what the checker spends on one view, and on one line.
constexpr int64_t kMostRunsWatched = 4096;
constexpr size_t kWritersKept = 16;

int64_t offset_in_line(const CheckedView& view, int64_t address) {
  return (address - address_of(view.origin)) % kLineBytes;
}

}  // namespace

void SharedLines::claim(const LinePart& part, const Writer& writer) {
  const int64_t origin = address_of(part.view->origin);
  const int64_t line = (part.begin - origin) / kLineBytes;

  const std::lock_guard lock(mutex_);
  std::vector<Writer>& writers = writers_[{origin, line}];
  auto self = std::ranges::find(writers, writer.task, &Writer::task);
  if (self == writers.end()) {
    if (writers.size() == kWritersKept) writers.erase(writers.begin());
    self = writers.insert(writers.end(), writer);
  }
  if (self->write_back.empty()) self->write_back = writer.write_back;
  self->bytes |= ((uint64_t{1} << (part.end - part.begin)) - 1) << offset_in_line(*part.view, part.begin);

  for (const Writer& other : writers) {
    if (self->write_back.empty() && other.write_back.empty()) continue;
    // Unordered tasks that were given the same bytes divide them in some way that their views do not show.
    if ((self->bytes & other.bytes) != 0) continue;
    if (ordered_(std::min(self->task, other.task), std::max(self->task, other.task))) continue;
    const Writer& culprit = self->write_back.empty() ? other : *self;
    const Writer& victim = self->write_back.empty() ? *self : other;
    throw RunError(fmt::format(
        "{} in task {} ({}) writes back a whole 64-byte cache line, at byte {} of the tensor behind {}. "
        "Task {} ({}) writes to that line too, and nothing orders the two, so one write may be lost. "
        "Give each task whole lines, or write with TSTORE",
        culprit.write_back, culprit.task, culprit.kernel, line * kLineBytes, part.view->name, victim.task,
        victim.kernel));
  }
}

void SharedLines::forget(int64_t begin, int64_t end) {
  const std::lock_guard lock(mutex_);
  writers_.erase(writers_.lower_bound({begin, 0}), writers_.lower_bound({end, 0}));
}

void TaskLines::add(const CheckedView& view, const ViewBytes& bytes) {
  if (view.role == detail::Role::In || view.origin == nullptr || bytes.runs() > kMostRunsWatched) return;
  const auto add_part = [&](int64_t begin, int64_t end) {
    if (begin < end) parts_.push_back({{&view, begin, end}, view.role == detail::Role::Accum});
  };
  for (int64_t index = 0, runs = bytes.runs(); index < runs; ++index) {
    const int64_t begin = bytes.run(index);
    const int64_t end = begin + bytes.run_bytes;
    const int64_t head_end = std::min(end, begin + (kLineBytes - offset_in_line(view, begin)) % kLineBytes);
    add_part(begin, head_end);
    add_part(std::max(head_end, end - offset_in_line(view, end)), end);
  }
}

void TaskLines::begin_core() {
  const std::lock_guard lock(mutex_);
  ++running_cores_;
  if (std::exchange(begun_, true)) return;
  std::ranges::sort(parts_, {}, &WatchedPart::begin);
  for (WatchedPart& part : parts_) {
    run_.claim(part, self_);
    if (!part.accounted_for) part.before = bytes_at(part.begin, part.end - part.begin);
  }
}

void TaskLines::end_core() {
  const std::lock_guard lock(mutex_);
  if (--running_cores_ > 0) return;
  for (WatchedPart& part : parts_) {
    if (part.accounted_for || part.before == bytes_at(part.begin, part.end - part.begin)) continue;
    if (part.view->needs_dcci && !part.flush) continue;
    part.accounted_for = true;
    const std::string cause = part.flush ? position(*part.flush) + ": dcci" : "a plain C++ store";
    run_.claim(part, {self_.task, self_.kernel, cause});
  }
}

void TaskLines::written_by_instruction(const Span& span) {
  if (parts_.empty()) return;
  const std::lock_guard lock(mutex_);
  auto part = std::ranges::upper_bound(parts_, span.begin - kLineBytes, {}, &WatchedPart::begin);
  for (; part != parts_.end() && part->begin < span.end(); ++part) {
    if (overlap({part->begin, part->end - part->begin}, span)) part->accounted_for = true;
  }
}

void TaskLines::flush(const CallSite& site, int64_t address) {
  const std::lock_guard lock(mutex_);
  auto part = std::ranges::upper_bound(parts_, address - kLineBytes, {}, &WatchedPart::begin);
  for (; part != parts_.end() && part->begin <= address; ++part) {
    if (address < part->end) part->flush = site;
  }
}

}  // namespace tilestitch::tiles
