// A queue of launches on a device, and the wait for them.
#pragma once

#include <chrono>

#include "ascend/host/npu.h"

namespace tilestitch::ascend {

// Paces a loop that polls the device. It notices the end within a small share of the time that has passed.
class Pacer {
 public:
  using Clock = std::chrono::steady_clock;

  Clock::duration elapsed() const { return Clock::now() - start_; }
  void pause() const;

 private:
  const Clock::time_point start_ = Clock::now();
};

// A wait that times out is a failure to CANN: it logs errors, keeps them for the next failure's message and
// has the firmware take a snapshot. So work that may take any time is polled, and a wait's limit is one that
// only failed work reaches. A fault that any of these reports makes the device unusable.
class Stream {
 public:
  explicit Stream(Npu& npu);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  cann::Handle handle() const { return handle_; }

  // Whether all that was launched has ended. A launch that failed may never seem to, unless it is waited for.
  bool has_ended() const;
  // The same, after a wait of up to a few seconds.
  bool ends_soon() const;
  // Waits for work that needs no attention. When it returns or throws, the work's buffers may be destroyed.
  void finish() const;
  // After a failure: gives the work a moment to end, and otherwise gives up on the device, with that
  // cause and what the wait reported.
  bool drain(std::string_view cause) const;
  // Has the firmware end the work. False if it cannot.
  bool abort() const;

 private:
  void check(const cann::EntryPoint& call, cann::Status status) const;

  Npu& npu_;
  cann::Handle handle_ = nullptr;
};

}  // namespace tilestitch::ascend
