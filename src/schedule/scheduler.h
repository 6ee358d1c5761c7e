// Which tasks are ready. It has no threads and runs nothing: a device's cores take work from it and report
// back. Only one thread at a time may call it, except where a function says otherwise.
//
// Running out of memory fails the run and throws nothing. The tasks that are left then end without any.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "schedule/ring.h"
#include "schedule/task_queue.h"
#include "stitch/pool.h"

namespace tilestitch::schedule {

struct Link {
  Progress* successor;
  Link* next;
};

// Blocks of one task, to be run in order.
struct Work {
  const Task* task;
  int32_t first_block;
  int32_t end_block;
  Progress* progress;
};

// Consecutive tasks that one core runs in written order. Since nothing else is under way, they need no links.
struct Stretch {
  const Task* tasks = nullptr;
  size_t count = 0;
};

class Scheduler {
 public:
  explicit Scheduler(TaskQueue& queue);

  // Links published tasks to their predecessors until one is ready, and a few more until `wanted` are.
  void admit(size_t wanted = 1);
  // Gives one block of a ready task, or all if they must run in order. Awaited tasks come first.
  bool take(Work& work, bool only_awaited = false);
  void finish(const Work& work);
  // For work that was taken but will not be started.
  void put_back(const Work& work);

  // Needs quiet(). A task with several blocks ends the stretch, unless `any_blocks`. Until the stretch is
  // finished, nothing may be admitted.
  Stretch take_stretch(size_t most, bool any_blocks);
  // Its first `ended` tasks have ended, and the rest are as if never taken.
  void finish_stretch(size_t ended);
  // Directly after finish_stretch(): the next task was running, and is ordinary work from now on.
  Work adopt_running();

  // Admits everything, and marks the node and all that it still waits for.
  void await(Node node);

  // For an error about a task that has not ended: "; kernel 'sum' (task 9, ...) waits for it", or nothing.
  std::string describe_waiters(const Task& task) const;

  bool has_ended(Node node) const;
  bool quiet() const { return unfinished_ == 0; }
  bool all_ended() const { return quiet() && backlog() == 0; }
  uint64_t backlog() const { return queue_.published() - admitted_; }
  Node admitted() const { return admitted_; }
  size_t ready_blocks() const { return ready_blocks_; }

  // For any thread. After a failure, tasks end without running. The first cause is kept.
  void fail(std::exception_ptr cause);
  // The same with no cause, and safe in a signal handler.
  void interrupt() { failed_.store(true, std::memory_order_relaxed); }
  bool failed() const { return failed_.load(std::memory_order_relaxed); }
  Node ended_below() const { return ended_below_.load(std::memory_order_relaxed); }
  // Between runs: the cause, if there was a failure, which is now forgotten.
  std::exception_ptr take_failure();

 private:
  Chunk* chunk_of(Node node) const;
  void open(Chunk* chunk);
  Progress& start_next();
  void advance(size_t count);
  bool make_room(const Task& task);
  bool admit_next();
  void enqueue(const Work& work, bool first);
  void make_ready(Progress& progress, bool first);
  void mark_awaited(Node node);
  void count_blocks(const Work& work);
  void end(Progress& progress);
  void drain_endings();
  void count_ended(Chunk* chunk, size_t count);

  TaskQueue& queue_;
  // From the oldest that is live to the one that holds admitted_. Null once given back.
  Ring<Chunk*> chunks_;
  uint64_t first_chunk_ = 0;
  Node admitted_ = 0;
  size_t unfinished_ = 0;
  size_t ready_blocks_ = 0;
  Ring<Work> ready_;
  Ring<Work> ready_awaited_;
  std::vector<Progress*> endings_;  // A stack in place of recursion through chains of nodes with no work.
  std::vector<Node> unvisited_;
  stitch::Pool<Link> links_;

  alignas(64) std::atomic<Node> ended_below_{0};
  alignas(64) std::atomic<bool> failed_{false};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

}  // namespace tilestitch::schedule
