#include "tiles/check/cache_lines.h"

#include <algorithm>

#include <pto/cpu/table.hpp>

#include "tiles/cores/kernel_call.h"

namespace tilestitch::tiles {
namespace {

// For each line. Neighbours in time are the likeliest to be unordered.
constexpr size_t kWritersKept = 16;

}  // namespace

void SharedLines::report_loss(const CheckedView& view, int64_t line, const Writer& culprit,
                              const Writer& victim) {
  const auto describe = [&](const Writer& writer) {
    if (culprit.task != victim.task) return fmt::format("task {} ({})", writer.task, writer.kernel);
    if (culprit.issue.block != victim.issue.block) return fmt::format("block {}", writer.issue.block);
    return std::string(subcore_name(writer.issue.subcore));
  };
  const Instruction& cause = culprit.issue.instruction;
  const Instruction& lost = victim.issue.instruction;
  const bool is_signal = cause.opcode == Opcode::TNOTIFY;
  report({is_signal ? Rule::Signal : Rule::CacheLine, cause, lost.site},
         "in {} writes back a whole 64-byte cache line, at byte {} of the tensor behind {}. In {}, {} at {} "
         "writes to that line too, and nothing orders the two, so one write may be lost. {}",
         describe(culprit), line - address_of(view.origin), view.name, describe(victim), lost.name,
         position(lost.site),
         is_signal ? "Give each signal a line of its own, or use NotifyOp::AtomicAdd"
                   : "Give each core whole lines, or write with TSTORE");
}

void SharedLines::claim(const CheckedView& view, const LinePart& part, const Issue& issue, bool writes_back,
                        const PipeClocks& clocks) {
  const TaskName& task = this_core().call->task;
  const Writer self = {task.number, task.kernel, issue, part.bytes, writes_back};

  const std::lock_guard lock(mutex_);
  std::vector<Writer>& writers = writers_[address_of(view.origin)][part.line];
  auto earlier_self = writers.end();
  for (auto other = writers.begin(); other != writers.end(); ++other) {
    const bool is_same_task = other->task == self.task;
    if (is_same_task && other->issue.is_of_core(issue)) {
      if (other->writes_back == writes_back) earlier_self = other;
      continue;
    }
    const bool undoes = writes_back && (other->bytes & ~self.bytes) != 0;
    const bool is_undone = other->writes_back && (self.bytes & ~other->bytes) != 0;
    if (!undoes && !is_undone) continue;
    if (is_same_task ? clocks.has_ended(other->issue, issue.pipe)
                     : ordered_(std::min(self.task, other->task), std::max(self.task, other->task))) {
      continue;
    }
    report_loss(view, part.line, undoes ? self : *other, undoes ? *other : self);
  }
  if (earlier_self != writers.end()) {
    earlier_self->issue = issue;
    earlier_self->bytes |= part.bytes;
    return;
  }
  if (writers.size() == kWritersKept) writers.erase(writers.begin());
  writers.push_back(self);
}

void SharedLines::forget(int64_t begin, int64_t end) {
  const std::lock_guard lock(mutex_);
  writers_.erase(writers_.lower_bound(begin), writers_.lower_bound(end));
}

}  // namespace tilestitch::tiles
