#include "tiles/check/pending_copies.h"

#include <algorithm>

namespace tilestitch::tiles {
namespace {

// A session waits for its oldest copy before it has more under way.
constexpr uint32_t kMostCopies = 64;

}  // namespace

std::vector<AsyncCopy> PendingCopies::take_up_to(const CopyEvent& event) {
  const auto goes_on = [&](const AsyncCopy& copy) {
    return copy.event.session != event.session || copy.event.queue() != event.queue() ||
           copy.event.number() > event.number();
  };
  const auto ended = std::stable_partition(copies_.begin(), copies_.end(), goes_on);
  std::vector<AsyncCopy> taken(ended, copies_.end());
  copies_.erase(ended, copies_.end());
  return taken;
}

std::vector<AsyncCopy> PendingCopies::make_room(const CopyEvent& next) {
  if (next.number() <= kMostCopies) return {};
  return take_up_to({next.session, next.handle - kMostCopies});
}

void PendingCopies::check(const Instruction& instruction, const Span& span, bool writes) const {
  for (const AsyncCopy& copy : copies_) {
    const bool meets_target = overlap(span, {address_of(copy.to), copy.bytes});
    if (!meets_target && !(writes && overlap(span, {address_of(copy.from), copy.bytes}))) continue;
    report({Rule::Race, instruction, copy.instruction.site},
           "{} bytes of global memory that {} at {} may still be {}. Between them, call Wait on its event",
           writes ? "writes" : "reads", copy.instruction.name, position(copy.instruction.site),
           meets_target ? "writing" : "reading");
  }
}

void PendingCopies::check_none_left() const {
  for (const AsyncCopy& copy : copies_) {
    object(Rule::Unfinished, copy.instruction,
           "is still under way when the kernel ends, so the next task may read old data. Call Wait on its "
           "event");
  }
}

}  // namespace tilestitch::tiles
