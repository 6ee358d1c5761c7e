#include "schedule/scheduler.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <tilestitch/error.h>

namespace tilestitch::schedule {

Scheduler::Range Scheduler::claim(size_t most) {
  const Node published = queue_.published();
  Node first = admitted_.load();
  const Node end = std::min<Node>(published, first + most);
  if (first >= end || !admitted_.compare_exchange_strong(first, end)) return {};
  return {first, end};
}

void Scheduler::count_ended(Chunk& chunk, size_t count) {
  if (chunk.ended_count.fetch_add(count) + count < kChunkTasks) return;
  queue_.give_back(&chunk);
  chunks_ended_.fetch_add(1);
}

// The counts are not read at one instant, so the answer is sure only if nothing was admitted meanwhile.
bool Scheduler::all_counted_below(Node admitted) const {
  return chunks_ended_.load() == admitted / kChunkTasks &&
         chunk_of(admitted).ended_count.load() == slot_of(admitted);
}

bool Scheduler::all_ended() const {
  const Node admitted = admitted_.load();
  return all_counted_below(admitted) && admitted == queue_.published();
}

uint64_t Scheduler::backlog() const {
  const Node admitted = admitted_.load() & ~kStretchIsOut;
  return queue_.published() - admitted;
}

Stretch Scheduler::take_stretch(size_t most, bool any_blocks) {
  Node first = admitted_.load();
  const Node published = queue_.published();
  if (first >= published || !all_counted_below(first)) return {};
  if (!admitted_.compare_exchange_strong(first, first | kStretchIsOut)) return {};

  const Chunk& chunk = chunk_of(first);
  const Task* tasks = &chunk.tasks[slot_of(first)];
  size_t count = std::min({most, kChunkTasks - slot_of(first), static_cast<size_t>(published - first)});
  if ((!any_blocks || messenger() != nullptr) && !chunk.is_plain.load(std::memory_order_relaxed)) {
    const auto ends_it = [=](const Task& task) {
      return (!any_blocks && task.blocks > 1) || is_exchange(task);
    };
    count = static_cast<size_t>(std::find_if(tasks, tasks + count, ends_it) - tasks);
  }
  if (count == 0) admitted_.store(first);
  return {tasks, first, count};
}

void Scheduler::end_stretch(const Stretch& stretch, size_t ended, size_t started) {
  Chunk& chunk = chunk_of(stretch.first);
  if (!chunk.is_plain.load(std::memory_order_relaxed))
    std::for_each(stretch.tasks, stretch.tasks + ended, return_scratch);
  stretched_below_.store(stretch.first + ended);
  admitted_.store(stretch.first + started);
  if (ended > 0) count_ended(chunk, ended);
}

bool Scheduler::await(Node node) {
  try {
    const Node oldest = mark_awaited(node);
    // Whoever admits a node after this load sees its mark.
    return oldest < (admitted_.load() & ~kStretchIsOut);
  } catch (const std::bad_alloc&) {
    fail(std::current_exception());
    return false;
  }
}

// Returns the oldest node that it has marked. Only the submitter reuses chunks, so the tasks stay as they
// are.
Node Scheduler::mark_awaited(Node node) {
  Node oldest = node;
  unvisited_.assign(1, node);
  while (!unvisited_.empty()) {
    const Node next = unvisited_.back();
    unvisited_.pop_back();
    if (next < ended_below() || has_ended(next) || is_awaited(next)) continue;
    Chunk& chunk = chunk_of(next);
    chunk.awaited[slot_of(next)].store(true);
    oldest = std::min(oldest, next);
    const Task& task = chunk.tasks[slot_of(next)];
    unvisited_.insert(unvisited_.end(), task.predecessors(), task.predecessors() + task.predecessor_count);
  }
  return oldest;
}

std::string Scheduler::describe_waiters(Node node) const {
  const std::unique_lock<std::mutex> tasks_stay = queue_.stop_reuse();
  std::unordered_set<Node> held_up{node};
  const auto waits = [&](Node predecessor) { return held_up.count(predecessor) > 0; };
  std::string first;
  size_t count = 0;
  for (Node later = node + 1, end = queue_.published(); later < end; ++later) {
    if (has_ended(later)) continue;
    const Task& task = chunk_of(later).tasks[slot_of(later)];
    if (std::none_of(task.predecessors(), task.words, waits)) continue;
    held_up.insert(later);
    if (task.kernel != nullptr && count++ == 0) first = describe(task);
  }
  if (count == 0) return "";
  if (count == 1) return "; " + first + " waits for it";
  return "; " + first + " and " + std::to_string(count - 1) + " more wait for it";
}

void Scheduler::fail(std::exception_ptr cause) {
  const std::lock_guard<std::mutex> lock(failure_mutex_);
  if (!failure_) failure_ = std::move(cause);
  failed_.store(true, std::memory_order_relaxed);
}

std::exception_ptr Scheduler::take_failure() {
  if (!failed()) return nullptr;
  const std::lock_guard<std::mutex> lock(failure_mutex_);
  failed_.store(false, std::memory_order_relaxed);
  if (!failure_) return std::make_exception_ptr(RunError("the run was interrupted", ErrorCode::Interrupted));
  return std::exchange(failure_, nullptr);
}

}  // namespace tilestitch::schedule
