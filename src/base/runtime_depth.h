// Says whose code a thread is running, so that the CPU device's guard never jumps out of our own.
#pragma once

#include <atomic>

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
  static DepthScope user_code(RuntimeDepth& depth) { return {depth, 0}; }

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
