// Says whose code a thread is running, so that the CPU device's guard never jumps out of our own.
#pragma once

#include <cxxabi.h>

#include <atomic>
#include <cstdlib>

namespace tilestitch {

// One for each thread, read by that thread's signal handlers. It is 0 in a user's code, and in whatever that
// calls which is not ours; above 0 we may hold a lock, or have changed something half-way.
using RuntimeDepth = std::atomic<int>;

// Sets the depth for as long as it lives.
class DepthScope {
 public:
  static DepthScope runtime(RuntimeDepth& depth) {
    return {depth, depth.load(std::memory_order_relaxed) + 1};
  }

  template <class Action>
  static void call_user_code(RuntimeDepth& depth, const Action& action) {
    const DepthScope outside(depth, 0);
    try {
      action();
    } catch (const abi::__forced_unwind&) {
      // It called pthread_exit, on a thread that is not its own. At this depth the abort is its crash.
      std::abort();
    }
  }

  DepthScope(const DepthScope&) = delete;
  DepthScope& operator=(const DepthScope&) = delete;
  ~DepthScope() { set(outer_); }

 private:
  DepthScope(RuntimeDepth& depth, int inner) : depth_(depth), outer_(depth.load(std::memory_order_relaxed)) {
    set(inner);
  }

  void set(int value) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    depth_.store(value, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  RuntimeDepth& depth_;
  const int outer_;
};

}  // namespace tilestitch
