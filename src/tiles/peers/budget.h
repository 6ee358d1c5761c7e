// The limits of the check between ranks.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tilestitch::tiles {

// The events that one rank may log: 64 MiB of them.
inline constexpr size_t kMostPeerEvents = 1 << 20;

// Ends a replay that would take more than some seconds, or some hundred MB.
class Budget {
 public:
  struct Spent {};

  void work(size_t steps) {
    if ((steps_ += steps) > kMostSteps) throw Spent{};
  }

  void keep(size_t bytes) {
    if ((bytes_ += bytes) > kMostBytes) throw Spent{};
  }

 private:
  static constexpr uint64_t kMostSteps = 1 << 28, kMostBytes = 1 << 29;

  uint64_t steps_ = 0, bytes_ = 0;
};

}  // namespace tilestitch::tiles
