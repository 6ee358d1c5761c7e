// How long the host of a rank waits for the others, and how often it looks.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "schedule/tuning.h"

namespace tilestitch::ranks {

// For a rank that has not come. An MPI does not tell of a process that has exited, so as a device is opened
// only the first figure ends the wait. A timeout is for one task, so with one a late rank gets the last
// figure more.
inline constexpr double kOpeningSeconds = 30;
inline constexpr double kBeginningSeconds = 600;
inline constexpr double kStartUpSeconds = 20;
// After a failure, for the others to stop their runs. An NPU takes a few seconds.
inline constexpr std::chrono::seconds kLongestStop{15};
// For a peer that is alive to answer the end of its stream, and for the engine to send.
inline constexpr std::chrono::seconds kLongestFarewell{3};
inline constexpr std::chrono::milliseconds kLookForInterrupt{20};

inline constexpr int64_t kShortestNapNanos = 20'000;
// Between runs nothing is urgent, and each poll of a Python engine takes the interpreter's lock.
inline constexpr int64_t kIdleNapNanos = 20'000'000;

inline int64_t nap_nanos_after(int64_t waited) {
  return std::clamp(waited / schedule::kWaitsInNap, kShortestNapNanos, schedule::kLongestNapNanos);
}

}  // namespace tilestitch::ranks
