// The AICPU's side of what it and the host tell each other while a run is under way.
#pragma once

#include <sched.h>

#include "ascend/aicore/board.h"
#include "ascend/aicpu/memory_order.h"

namespace tilestitch::ascend {

class HostLink {
 public:
  void begin_run(Board* board, uint64_t run) {
    board_ = board;
    run_ = run;
    announce(run);
  }

  void end_run() const { announce(0); }

  Board& board() const { return *board_; }
  uint64_t run() const { return run_; }

  bool abandoned() const {
    refresh(&board_->abandoned_run, sizeof run_);
    return board_->abandoned_run == run_;
  }

  // Waits for the host to allocate at least `size` bytes. The address is 0 if it cannot. With a slot, the
  // host opens that window, or closes it if `size` is 0.
  MemoryMessage ask_for_memory(uint64_t size, uint64_t slot = kNoSlot) const {
    MemoryMessage& request = board_->memory_request;
    refresh(&request, sizeof request);
    request.size = size;
    request.slot = slot;
    refresh(&request, sizeof request);
    ++request.count;
    refresh(&request, sizeof request);
    const MemoryMessage& grant = board_->grant;
    while (true) {
      // Read first, so that a grant made just before the host gave up is not lost.
      const bool is_last_poll = abandoned();
      refresh(&grant, sizeof grant);
      if (grant.count == request.count) break;
      if (is_last_poll) return {};
      sched_yield();
    }
    refresh(&grant, sizeof grant);
    return grant;
  }

 private:
  void announce(uint64_t active_run) const {
    board_->active_run = active_run;
    refresh(&board_->active_run, sizeof active_run);
  }

  Board* board_ = nullptr;
  uint64_t run_ = 0;
};

}  // namespace tilestitch::ascend
