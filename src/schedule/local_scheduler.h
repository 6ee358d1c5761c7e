// One thread's part of the scheduler: it admits nodes, ends them, and queues the work that this makes ready.
// Any number of them work on one Scheduler at once, and the only lock is each one's own, on its queues.
//
// A node is linked late, and to one predecessor at a time: it joins the wait list of the first that has not
// ended, and whoever ends that one checks the rest. So a node is always in one thread's hands, in one wait
// list or in ready queues, and an edge needs no memory.
//
// After a barrier, thousands may wait for one node, and one thread would take longer to check them than all
// take to run them. So such siblings wait as a range. When woken it is queued, as urgent work with no task,
// and whoever takes it admits its nodes again.
//
// Running out of memory fails the run and throws nothing. The tasks that are left then end without any.
#pragma once

#include <array>

#include "schedule/ready_queue.h"
#include "schedule/scheduler.h"
#include "schedule/spin_lock.h"

namespace tilestitch::schedule {

class LocalScheduler {
 public:
  explicit LocalScheduler(Scheduler& scheduler) : scheduler_(scheduler) {}

  // For its own thread. What these do may stay unseen by others until share().

  // Admits up to `most` nodes. Returns how many.
  size_t admit(size_t most);
  // Takes up to `most` pieces, and up to half of those that the other offers; or half of one task's blocks.
  bool steal(LocalScheduler& other, size_t most, bool only_awaited);
  // Gives one piece. Awaited tasks come first. After a failure, all count as awaited.
  bool take(Work& work, bool only_awaited = false);
  // `earlier_blocks` are others of the same task, which have ended and are not reported otherwise.
  void finish(const Work& work, int32_t earlier_blocks = 0);

  // Must come before the thread runs a task, which it then passes, or waits. Returns how many pieces it
  // offers, or 0 if it has queued none since the last call.
  size_t share(const Work* running = nullptr);

  // For any thread.
  bool offers(bool only_awaited) const;
  void promote_awaited();

 private:
  enum Offer : uint8_t { kOrdinary = 1, kUrgent = 2 };

  void admit(Scheduler::Range range);
  size_t resolve(Node node, uint32_t checked, Node end);
  void start_exchange(Node node, const Task& task);
  size_t count_siblings(Node node, Node end, Node predecessor) const;
  void resolve_woken();
  void wake_singly(Node first, int32_t count);
  void add_fresh(const Work& work);
  void count_blocks(const Work& work, int32_t blocks);
  void end_node(Node node, const Task& task);
  void report_ended();
  void begin_fresh(bool goes_first);
  void spill_fresh();
  void queue_fresh();
  bool pop(Work& work, bool only_awaited);
  ReadyQueue* first_queue(bool only_awaited);
  void update_offer();
  const Task& task_of(Node node) const { return scheduler_.chunk_of(node).tasks[slot_of(node)]; }
  Progress& progress_of(Node node) const { return scheduler_.chunk_of(node).progress[slot_of(node)]; }

  Scheduler& scheduler_;
  Node woken_ = kNoWaiter;  // A list of nodes whose predecessor has just ended.
  // Nodes that have ended in one chunk. Neighbours often end together, and are then counted at once.
  Chunk* ended_in_ = nullptr;
  size_t ended_count_ = 0;
  size_t newly_offered_ = 0;
  // Ready work on its way to the queues, so that finding it does not hold the lock.
  bool fresh_goes_first_ = false;
  size_t fresh_count_ = 0;
  std::array<Work, kMostMovedTogether> fresh_;

  alignas(64) SpinLock lock_;
  ReadyQueue ordinary_;
  ReadyQueue urgent_;  // Awaited tasks, and woken siblings, which may be.

  // Idle threads poll this, so it is written only when a queue becomes empty or ceases to be.
  alignas(64) std::atomic<uint8_t> offer_{0};
};

}  // namespace tilestitch::schedule
