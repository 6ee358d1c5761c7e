#include "schedule/scheduler.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include <tilestitch/error.h>

#include "schedule/scratch_block.h"

namespace tilestitch::schedule {
namespace {

void return_scratch(const Task& task) {
  if (task.extras != nullptr && task.extras->releases != nullptr) task.extras->releases->give_back();
}

}  // namespace

Scheduler::Scheduler(TaskQueue& queue) : queue_(queue) {
  open(queue.first_chunk());
  endings_.reserve(kChunkTasks);
}

Chunk* Scheduler::chunk_of(Node node) const {
  const uint64_t index = node / kChunkTasks;
  return index < first_chunk_ ? nullptr : chunks_[index - first_chunk_];
}

bool Scheduler::has_ended(Node node) const {
  if (node >= admitted_) return false;
  const Chunk* chunk = chunk_of(node);
  return chunk == nullptr || chunk->ended[node % kChunkTasks];
}

void Scheduler::open(Chunk* chunk) {
  chunk->index = admitted_ / kChunkTasks;
  chunk->ended.fill(false);
  chunk->ended_count = 0;
  chunks_.push_back(chunk);
}

void Scheduler::advance(size_t count) {
  const Chunk* chunk = chunk_of(admitted_);
  admitted_ += count;
  if (admitted_ % kChunkTasks == 0) open(chunk->follower);
}

Progress& Scheduler::start_next() {
  Chunk* chunk = chunk_of(admitted_);
  const size_t slot = admitted_ % kChunkTasks;
  const Task& task = chunk->tasks[slot];
  chunk->progress[slot] = {&task, chunk, nullptr, 0, task.blocks, 0, false};
  ++unfinished_;
  advance(1);
  return chunk->progress[slot];
}

void Scheduler::admit(size_t wanted) {
  if (ready_blocks_ >= wanted) return;
  const Node published = queue_.published();
  while (admitted_ < published && ready_blocks_ == 0) {
    if (!admit_next()) return;
  }
  const Node end = std::min(published, admitted_ + kMostLinkedAhead);
  while (admitted_ < end && ready_blocks_ < wanted) {
    if (!admit_next()) return;
  }
}

// Allocates all that it takes to link and end the task. One that is admitted alone needs nothing.
bool Scheduler::make_room(const Task& task) {
  if (quiet()) return true;
  try {
    links_.reserve(task.predecessor_count);
    chunks_.make_room();
    if (endings_.capacity() == unfinished_) endings_.reserve(2 * unfinished_);
    return true;
  } catch (const std::bad_alloc&) {
    fail(std::current_exception());
    return false;
  }
}

bool Scheduler::admit_next() {
  const Task& task = chunk_of(admitted_)->tasks[admitted_ % kChunkTasks];
  if (!make_room(task)) return false;
  Progress& progress = start_next();
  for (uint32_t i = 0; i < task.predecessor_count; ++i) {
    const Node node = task.predecessors()[i];
    if (has_ended(node)) continue;
    Progress& predecessor = chunk_of(node)->progress[node % kChunkTasks];
    Link* link = links_.take();
    *link = {&progress, predecessor.successors};
    predecessor.successors = link;
    ++progress.waiting_for;
  }
  if (progress.waiting_for == 0) {
    make_ready(progress, /*first=*/false);
    drain_endings();
  }
  return true;
}

void Scheduler::enqueue(const Work& work, bool first) {
  Ring<Work>& queue = work.progress->awaited ? ready_awaited_ : ready_;
  try {
    queue.make_room();
  } catch (const std::bad_alloc&) {
    fail(std::current_exception());
    return count_blocks(work);
  }
  if (first) {
    queue.push_front(work);
  } else {
    queue.push_back(work);
  }
  ++work.progress->queue_entries;
  ready_blocks_ += work.task->blocks_in_order ? 1 : static_cast<size_t>(work.end_block - work.first_block);
}

void Scheduler::make_ready(Progress& progress, bool first) {
  const Task& task = *progress.task;
  if (task.kernel == nullptr || failed() || !should_run(task)) {
    endings_.push_back(&progress);
  } else {
    enqueue({&task, 0, task.blocks, &progress}, first);
  }
}

bool Scheduler::take(Work& work, bool only_awaited) {
  if (ready_awaited_.empty() && (ready_.empty() || (only_awaited && !failed()))) return false;
  Ring<Work>& queue = ready_awaited_.empty() ? ready_ : ready_awaited_;
  Work& entry = queue[0];
  work = entry;
  if (!work.task->blocks_in_order) work.end_block = work.first_block + 1;
  entry.first_block = work.end_block;
  if (entry.first_block == entry.end_block) {
    --entry.progress->queue_entries;
    queue.pop_front();
  }
  --ready_blocks_;
  return true;
}

void Scheduler::put_back(const Work& work) {
  enqueue(work, /*first=*/true);
  drain_endings();
}

void Scheduler::count_blocks(const Work& work) {
  work.progress->blocks_left -= work.end_block - work.first_block;
  if (work.progress->blocks_left == 0) endings_.push_back(work.progress);
}

void Scheduler::finish(const Work& work) {
  count_blocks(work);
  drain_endings();
}

// Freed successors go to the front, so the core that has their inputs in its cache takes one next.
void Scheduler::end(Progress& progress) {
  for (Link* link = progress.successors; link != nullptr; link = link->next) {
    if (--link->successor->waiting_for == 0) make_ready(*link->successor, /*first=*/true);
    links_.give_back(link);
  }
  return_scratch(*progress.task);
  --unfinished_;
  Chunk* chunk = progress.chunk;
  chunk->ended[static_cast<size_t>(&progress - chunk->progress.data())] = true;
  count_ended(chunk, 1);
}

void Scheduler::drain_endings() {
  while (!endings_.empty()) {
    Progress* progress = endings_.back();
    endings_.pop_back();
    end(*progress);
  }
}

void Scheduler::count_ended(Chunk* chunk, size_t count) {
  chunk->ended_count += count;
  if (chunk->ended_count < kChunkTasks) return;
  chunks_[chunk->index - first_chunk_] = nullptr;
  queue_.give_back(chunk);
  for (; chunks_[0] == nullptr; ++first_chunk_) chunks_.pop_front();
  ended_below_.store(first_chunk_ * kChunkTasks, std::memory_order_relaxed);
}

Stretch Scheduler::take_stretch(size_t most, bool any_blocks) {
  const size_t slot = admitted_ % kChunkTasks;
  const Task* tasks = &chunk_of(admitted_)->tasks[slot];
  size_t count = std::min({most, kChunkTasks - slot, static_cast<size_t>(backlog())});
  if (!any_blocks) {
    const auto has_blocks = [](const Task& task) { return task.blocks > 1; };
    count = static_cast<size_t>(std::find_if(tasks, tasks + count, has_blocks) - tasks);
  }
  return {tasks, count};
}

void Scheduler::finish_stretch(size_t ended) {
  if (ended == 0) return;
  Chunk* chunk = chunk_of(admitted_);
  const size_t first = admitted_ % kChunkTasks;
  for (size_t slot = first; slot < first + ended; ++slot) {
    return_scratch(chunk->tasks[slot]);
    chunk->ended[slot] = true;
  }
  advance(ended);
  count_ended(chunk, ended);
}

Work Scheduler::adopt_running() {
  Progress& progress = start_next();
  return {progress.task, 0, progress.task->blocks, &progress};
}

void Scheduler::await(Node node) {
  while (backlog() > 0) {
    if (!admit_next()) return;
  }
  try {
    mark_awaited(node);
  } catch (const std::bad_alloc&) {
    fail(std::current_exception());
  }
}

void Scheduler::mark_awaited(Node node) {
  size_t entries_to_move = 0;
  unvisited_.assign(1, node);
  while (!unvisited_.empty()) {
    const Node next = unvisited_.back();
    unvisited_.pop_back();
    if (has_ended(next)) continue;
    Progress& progress = chunk_of(next)->progress[next % kChunkTasks];
    if (std::exchange(progress.awaited, true)) continue;
    entries_to_move += progress.queue_entries;
    const Task& task = *progress.task;
    unvisited_.insert(unvisited_.end(), task.predecessors(), task.predecessors() + task.predecessor_count);
  }
  // What a program reads it has mostly just submitted, so the search starts from the back.
  for (size_t i = ready_.size(); entries_to_move > 0; --i) {
    Work& entry = ready_[i - 1];
    if (!entry.progress->awaited) continue;
    ready_awaited_.push_front(entry);
    entry = ready_[ready_.size() - 1];
    ready_.pop_back();
    --entries_to_move;
  }
}

std::string Scheduler::describe_waiters(const Task& task) const {
  std::unordered_set<Node> held_up;
  std::string first;
  size_t count = 0;
  const Chunk* chunk = nullptr;
  for (Node node = first_chunk_ * kChunkTasks, end = queue_.published(); node < end; ++node) {
    if (node % kChunkTasks == 0) chunk = node <= admitted_ ? chunk_of(node) : chunk->follower;
    if (has_ended(node)) continue;
    const Task& later = chunk->tasks[node % kChunkTasks];
    const auto waits = [&](Node predecessor) { return held_up.count(predecessor) > 0; };
    if (&later == &task) held_up.insert(node);
    if (std::none_of(later.predecessors(), later.words, waits)) continue;
    held_up.insert(node);
    if (later.kernel != nullptr && count++ == 0) first = describe(later);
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
