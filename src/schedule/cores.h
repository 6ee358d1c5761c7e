// What a device supplies to the runtime: cores and memory.
#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "schedule/scheduler.h"

namespace tilestitch::schedule {

// What the submitter needs before it can go on.
struct Goal {
  // Other threads may call it while the submitter sleeps. Its loads must be sequentially consistent.
  std::function<bool()> reached;
  // Set when the goal is the end of this node. Pass it to Scheduler::await(), and keep the submitting thread
  // off other tasks, which could hold it for long.
  std::optional<Node> awaited;
  // Give up rather than wait, once nothing is ready.
  bool only_while_busy = false;
  // It only keeps the submitter from running too far ahead, so a messenger may overrule it.
  bool is_limit = false;
};

// Takes work from the scheduler and gets it run. The submitting thread makes all these calls.
class Cores {
 public:
  virtual ~Cores() = default;

  // How many tasks can run at once.
  virtual int width() const = 0;
  // How many threads take work from the scheduler.
  virtual int threads() const { return 1; }
  // How many mixed blocks can run together, or 0 if there is no limit.
  virtual int clusters() const { return 0; }

  // `task_nanos` is what one of the program's tasks took when it last ran. end_run() gives the new figure.
  virtual void begin_run(int64_t /*task_nanos*/) {}
  virtual int64_t end_run() { return 0; }

  // The queue has grown to wake_at or beyond. The submitter loads wake_at after it has published, both in
  // sequentially consistent order.
  virtual void wake() = 0;

  // Works or waits until the goal is reached. It does not throw: a task's failure goes to Scheduler::fail(),
  // after which work that is taken is finished without being run.
  virtual void work_until(const Goal& goal) = 0;
  // The program is spinning. Does a little of whatever no other thread will do.
  virtual void poll() { wake(); }

  alignas(64) std::atomic<Node> wake_at{0};
};

// Memory that the cores and the submitting thread can both address, aligned to 64 bytes.
class Memory {
 public:
  virtual ~Memory() = default;

  // Null when there is no more.
  virtual void* allocate(size_t bytes, bool zeroed) = 0;
  virtual void release(void* address, size_t bytes) = 0;
  // The submitting thread is about to read these bytes, which its cache may hold from before.
  virtual void refresh(const void* /*address*/, size_t /*bytes*/) {}

  void refresh_region(const Region& region) {
    const detail::ByteRange range = detail::byte_range(region);
    refresh(reinterpret_cast<const void*>(range.begin), static_cast<size_t>(range.end - range.begin));
  }
};

}  // namespace tilestitch::schedule
