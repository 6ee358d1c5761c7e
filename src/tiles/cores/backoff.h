// How a thread waits for something that may not wake it.
#pragma once

#include <atomic>
#include <cstdint>

namespace tilestitch::tiles {

// Sleeps for longer each time, up to a millisecond. With a word, it wakes when another thread wakes that.
class Backoff {
 public:
  void pause(const std::atomic<uint32_t>* word = nullptr, uint32_t unchanged = 0);
  static void wake(std::atomic<uint32_t>& word);

 private:
  int pauses_ = 0;
};

}  // namespace tilestitch::tiles
