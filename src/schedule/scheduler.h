// What the cores share: how far the queue has been admitted, what has ended, and whether the run has failed.
// It has no threads and runs nothing. Each thread that hands out work does so through a LocalScheduler.
//
// Any thread may call it at any time, except where a function says otherwise. The operations that a sleep
// depends on are sequentially consistent.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "schedule/messenger.h"
#include "schedule/task_queue.h"
#include "schedule/work.h"

namespace tilestitch::schedule {

class Scheduler {
 public:
  struct Range {
    Node first = 0;
    Node end = 0;
  };

  explicit Scheduler(TaskQueue& queue) : queue_(queue) {}

  // The next published nodes, for the caller to admit. None while a stretch is out, and none if another
  // thread was quicker: if all tried again at once, most would fail again.
  Range claim(size_t most);
  Chunk& chunk_of(Node node) const { return queue_.chunk_of(node); }
  WaitList& wait_list_of(Node node) const { return chunk_of(node).wait_lists[slot_of(node)]; }
  // The chunk may be reused, and the run may end, before this returns.
  void count_ended(Chunk& chunk, size_t count);

  // Empty unless quiet(). An exchange ends the stretch, and so does a task with several blocks, unless
  // `any_blocks`.
  Stretch take_stretch(size_t most, bool any_blocks);
  // Its first `ended` tasks have ended, the others of the first `started` are ordinary work from now on, and
  // the rest are as if never taken.
  void end_stretch(const Stretch& stretch, size_t ended, size_t started);

  // For the submitter. Marks the node and all that it still waits for. Returns whether any of those may be in
  // a ready queue already, and so calls for LocalScheduler::promote_awaited().
  bool await(Node node);
  bool is_awaited(Node node) const { return chunk_of(node).awaited[slot_of(node)].load(); }

  // For an error about a task that has not ended: "; kernel 'sum' (task 9, ...) waits for it", or nothing.
  std::string describe_waiters(Node node) const;

  // For a published node within kMaxLiveSpan of one that has not ended.
  bool has_ended(Node node) const;
  // Every admitted node has ended, and been counted.
  bool quiet() const { return all_counted_below(admitted_.load()); }
  bool all_ended() const;
  // The nodes that are published and not admitted, with those of a stretch.
  uint64_t backlog() const;
  // For the submitter. It lags by some chunks.
  Node ended_below() const { return queue_.oldest_live(); }

  // Null unless the run can have exchanges. It outlives the run.
  Messenger* messenger() const { return messenger_.load(); }
  void set_messenger(Messenger* messenger) { messenger_.store(messenger); }

  // After a failure, tasks end without running. The first cause is kept.
  void fail(std::exception_ptr cause);
  // The same with no cause, and safe in a signal handler.
  void interrupt() { failed_.store(true, std::memory_order_relaxed); }
  bool failed() const { return failed_.load(std::memory_order_relaxed); }
  // Between runs: the cause, if there was a failure, which is now forgotten.
  std::exception_ptr take_failure();

 private:
  static constexpr Node kStretchIsOut = Node{1} << 63;

  bool all_counted_below(Node admitted) const;
  Node mark_awaited(Node node);

  TaskQueue& queue_;

  // Each has its own cache line, since different threads write them, at very different rates.
  alignas(64) std::atomic<Node> admitted_{0};
  alignas(64) std::atomic<uint64_t> chunks_ended_{0};
  alignas(64) std::atomic<Node> stretched_below_{0};  // These have ended, whatever their wait lists say.
  alignas(64) std::atomic<bool> failed_{false};
  std::atomic<Messenger*> messenger_{nullptr};

  alignas(64) std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<Node> unvisited_;
};

inline bool Scheduler::has_ended(Node node) const {
  return node < stretched_below_.load() || !wait_list_of(node).is_open(node);
}

}  // namespace tilestitch::schedule
