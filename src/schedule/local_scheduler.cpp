#include "schedule/local_scheduler.h"

#include <mutex>
#include <utility>

#include "schedule/prefetch.h"

namespace tilestitch::schedule {

size_t LocalScheduler::admit(size_t most) {
  const Scheduler::Range range = scheduler_.claim(most);
  admit(range);
  return range.end - range.first;
}

void LocalScheduler::admit(Scheduler::Range range) {
  begin_fresh(/*goes_first=*/false);
  Node next_task = range.first;
  Node next_words = range.first;
  for (Node node = range.first; node < range.end;) {
    const Node tasks_end = std::min(range.end, node + kTasksAhead);
    for (; next_task < tasks_end; ++next_task) __builtin_prefetch(&task_of(next_task));
    // Those before the node are no longer this thread's to read.
    const Node words_end = std::min(range.end, node + kWordsAhead);
    for (next_words = std::max(next_words, node); next_words < words_end; ++next_words) {
      prefetch_words(task_of(next_words));
    }
    node += resolve(node, 0, range.end);
    resolve_woken();
  }
}

// Freed successors go to the front, so the core that has their inputs in its cache takes one next.
void LocalScheduler::finish(const Work& work, int32_t earlier_blocks) {
  begin_fresh(/*goes_first=*/true);
  count_blocks(work, work.blocks() + earlier_blocks);
  resolve_woken();
}

// Makes the node wait, with its siblings below `end`, or makes it ready. Returns how many nodes it dealt
// with. Once they have joined a wait list they are another thread's, and may even have ended.
size_t LocalScheduler::resolve(Node node, uint32_t checked, Node end) {
  Chunk& chunk = scheduler_.chunk_of(node);
  const Task& task = chunk.tasks[slot_of(node)];
  Progress& progress = chunk.progress[slot_of(node)];
  while (checked < task.predecessor_count) {
    const Node predecessor = task.predecessors()[checked++];
    if (node - predecessor >= kMaxLiveSpan || scheduler_.has_ended(predecessor)) continue;
    const size_t count = count_siblings(node, end, predecessor);
    progress.checked = checked;
    progress.count.store(static_cast<int32_t>(count), std::memory_order_relaxed);
    if (scheduler_.wait_list_of(predecessor).join(predecessor, node, progress.next_waiter)) return count;
  }
  if (task.kernel == nullptr || scheduler_.failed() || (task.extras != nullptr && !should_run(task))) {
    end_node(node, task);
  } else if (is_exchange(task)) {
    start_exchange(node, task);
  } else {
    if (task.blocks > 1) progress.count.store(task.blocks, std::memory_order_relaxed);
    add_fresh({&task, node, 0, task.blocks});
  }
  return 1;
}

void LocalScheduler::start_exchange(Node node, const Task& task) try {
  scheduler_.messenger()->start({&task, node, 0, 1});
} catch (const std::bad_alloc&) {
  scheduler_.fail(std::current_exception());
  end_node(node, task);
}

// How many consecutive nodes from this one on should wait for the predecessor together: at least 1.
size_t LocalScheduler::count_siblings(Node node, Node end, Node predecessor) const {
  if (end - node < kFewestSiblings || task_of(node).predecessor_count > kMostSiblingEdges) return 1;
  Node next = node + 1;
  for (; next < end; ++next) {
    const Task& task = task_of(next);
    if (task.predecessor_count > kMostSiblingEdges) break;
    if (std::find(task.predecessors(), task.words, predecessor) == task.words) break;
  }
  return next - node < kFewestSiblings ? 1 : next - node;
}

void LocalScheduler::resolve_woken() {
  while (woken_ != kNoWaiter) {
    const Node node = woken_;
    const Progress& progress = progress_of(node);
    const int32_t count = progress.count.load(std::memory_order_relaxed);
    woken_ = progress.next_waiter;
    if (count == 1) {
      prefetch_words(task_of(node));
      resolve(node, progress.checked, node + 1);
    } else if (scheduler_.failed()) {
      wake_singly(node, count);
    } else {
      add_fresh({nullptr, node, 0, count});
    }
  }
}

// Wakes siblings one by one, for a run that has failed: unlike their range, they need no room in a queue.
void LocalScheduler::wake_singly(Node first, int32_t count) {
  for (Node node = first; node < first + static_cast<Node>(count); ++node) {
    Progress& progress = progress_of(node);
    progress.next_waiter = std::exchange(woken_, node);
    progress.checked = 0;
    progress.count.store(1, std::memory_order_relaxed);
  }
}

void LocalScheduler::count_blocks(const Work& work, int32_t blocks) {
  if (blocks == work.task->blocks || progress_of(work.node).count.fetch_sub(blocks) == blocks) {
    end_node(work.node, *work.task);
  }
}

void LocalScheduler::end_node(Node node, const Task& task) {
  Chunk& chunk = scheduler_.chunk_of(node);
  return_scratch(task);
  const Node first = chunk.wait_lists[slot_of(node)].close(node);
  if (first != kNoWaiter) {
    if (woken_ != kNoWaiter) {
      Progress* last = &progress_of(first);
      while (last->next_waiter != kNoWaiter) last = &progress_of(last->next_waiter);
      last->next_waiter = woken_;
    }
    woken_ = first;
  }
  if (&chunk != ended_in_) report_ended();
  ended_in_ = &chunk;
  ++ended_count_;
}

void LocalScheduler::report_ended() {
  if (ended_count_ > 0) scheduler_.count_ended(*ended_in_, std::exchange(ended_count_, 0));
}

void LocalScheduler::begin_fresh(bool goes_first) {
  if (goes_first != fresh_goes_first_) spill_fresh();
  fresh_goes_first_ = goes_first;
}

void LocalScheduler::add_fresh(const Work& work) {
  if (fresh_count_ == fresh_.size()) spill_fresh();
  fresh_[fresh_count_++] = work;
}

void LocalScheduler::spill_fresh() {
  if (fresh_count_ == 0) return;
  const std::lock_guard<SpinLock> held(lock_);
  queue_fresh();
  update_offer();
}

// The marks are read under the lock, so promote_awaited() finds any entry that missed its own.
void LocalScheduler::queue_fresh() {
  if (fresh_count_ == 0) return;
  for (size_t i = 0; i < fresh_count_; ++i) {
    const Work& work = fresh_[i];
    try {
      const bool is_urgent = work.task == nullptr || scheduler_.is_awaited(work.node);
      (is_urgent ? urgent_ : ordinary_).push(work, fresh_goes_first_);
    } catch (const std::bad_alloc&) {
      scheduler_.fail(std::current_exception());
      if (work.task == nullptr) {
        wake_singly(work.node, work.blocks());
      } else {
        count_blocks(work, work.blocks());
      }
    }
  }
  fresh_count_ = 0;
  newly_offered_ = ordinary_.pieces() + urgent_.pieces();
}

ReadyQueue* LocalScheduler::first_queue(bool only_awaited) {
  if (!urgent_.empty()) return &urgent_;
  return ordinary_.empty() || (only_awaited && !scheduler_.failed()) ? nullptr : &ordinary_;
}

void LocalScheduler::update_offer() {
  const auto offer =
      static_cast<uint8_t>((ordinary_.empty() ? 0 : kOrdinary) | (urgent_.empty() ? 0 : kUrgent));
  if (offer != offer_.load(std::memory_order_relaxed)) offer_.store(offer);
}

bool LocalScheduler::offers(bool only_awaited) const {
  const uint8_t offer = offer_.load();
  return offer != 0 && (!only_awaited || (offer & kUrgent) != 0 || scheduler_.failed());
}

bool LocalScheduler::take(Work& work, bool only_awaited) {
  while (pop(work, only_awaited)) {
    if (work.task != nullptr) return true;
    admit({work.node, work.node + static_cast<Node>(work.blocks())});
  }
  return false;
}

bool LocalScheduler::pop(Work& work, bool only_awaited) {
  if (fresh_count_ == 0 && !offers(only_awaited)) return false;
  const std::lock_guard<SpinLock> held(lock_);
  queue_fresh();
  ReadyQueue* queue = first_queue(only_awaited);
  if (queue != nullptr) work = queue->pop(1);
  if (queue != nullptr && newly_offered_ > 0) --newly_offered_;
  update_offer();
  return queue != nullptr;
}

// From the front, as the owner would take them: tasks start in much the same order on any number of cores.
bool LocalScheduler::steal(LocalScheduler& other, size_t most, bool only_awaited) {
  if (!other.offers(only_awaited)) return false;
  spill_fresh();
  const std::unique_lock<SpinLock> held(other.lock_, std::try_to_lock);
  ReadyQueue* queue = held ? other.first_queue(only_awaited) : nullptr;
  if (queue == nullptr) return false;
  fresh_goes_first_ = false;
  size_t wanted = std::min(most, (queue->pieces() + 1) / 2);
  // Neighbouring blocks mostly read neighbouring memory, so each core should have one run of them.
  if (queue->first_has_pieces()) {
    fresh_[fresh_count_++] = queue->pop_later_run();
    wanted = 0;
  }
  while (wanted > 0 && fresh_count_ < fresh_.size()) {
    fresh_[fresh_count_] = queue->pop(wanted);
    wanted -= pieces_of(fresh_[fresh_count_++]);
  }
  other.update_offer();
  return true;
}

// A chunk cannot end before the running task does, so the count of that one may wait.
size_t LocalScheduler::share(const Work* running) {
  spill_fresh();
  resolve_woken();  // Those of work that there was no memory to queue.
  if (running == nullptr || &scheduler_.chunk_of(running->node) != ended_in_) report_ended();
  return std::exchange(newly_offered_, 0);
}

void LocalScheduler::promote_awaited() {
  const std::lock_guard<SpinLock> held(lock_);
  try {
    ordinary_.move_to(urgent_, [this](const Work& work) { return scheduler_.is_awaited(work.node); });
  } catch (const std::bad_alloc&) {
    scheduler_.fail(std::current_exception());
  }
  update_offer();
}

}  // namespace tilestitch::schedule
