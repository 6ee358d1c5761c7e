#include "ascend/host/stream.h"

#include <fmt/core.h>

#include <thread>

namespace tilestitch::ascend {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kMoment = 3s;

void Pacer::pause() const {
  // A shorter sleep would take this long anyway.
  constexpr Clock::duration kShortestSleep = 50us;
  constexpr Clock::duration kLongestSleep = 2ms;
  const Clock::duration pause = std::min(elapsed() / 32, kLongestSleep);
  if (pause < kShortestSleep) return std::this_thread::yield();
  std::this_thread::sleep_for(pause);
}

Stream::Stream(Npu& npu) : npu_(npu) {
  npu.cann().rtStreamCreate(&handle_, 0);
}

Stream::~Stream() {
  npu_.release(npu_.cann().rtStreamDestroy, handle_);
}

bool Stream::has_ended() const {
  const auto& query = npu_.cann().rtStreamQuery;
  const cann::Status status = query.attempt(handle_);
  if (status == cann::kStreamBusy) return false;
  check(query, status);
  return ends_soon();  // Only a wait reports a launch that failed.
}

bool Stream::ends_soon() const {
  const auto& synchronize = npu_.cann().rtStreamSynchronizeWithTimeout;
  const cann::Status status = synchronize.attempt(handle_, kMoment.count());
  if (status == cann::kSyncTimeout) {
    npu_.cann().recent_error();  // So that it is not taken for the cause of a later failure.
    return false;
  }
  check(synchronize, status);
  return true;
}

void Stream::finish() const {
  // Longer than the watchdog of an op, which has more to say.
  constexpr std::chrono::milliseconds kLimit = 60s;
  try {
    const auto& synchronize = npu_.cann().rtStreamSynchronizeWithTimeout;
    check(synchronize, synchronize.attempt(handle_, kLimit.count()));
  } catch (const RunError& error) {
    if (npu_.usable()) drain(error.what());
    throw;
  }
}

bool Stream::drain(std::string_view cause) const {
  try {
    npu_.cann().rtStreamSynchronizeWithTimeout(handle_, kMoment.count());
    return true;
  } catch (const cann::CallError& error) {
    npu_.give_up(fmt::format("{}\nAfter that, {}", cause, error.what()));
    return false;
  }
}

bool Stream::abort() const {
  const cann::Toolkit& cann = npu_.cann();
  if (!cann.rtStreamAbort) return false;
  if (cann.rtStreamAbort.attempt(handle_) == 0) return true;
  cann.recent_error();  // So that it is not taken for the cause of a later failure.
  return false;
}

void Stream::check(const cann::EntryPoint& call, cann::Status status) const {
  try {
    call.check(status);
  } catch (const cann::CallError& error) {
    if (error.is_fault()) npu_.give_up(error.what());
    throw;
  }
}

}  // namespace tilestitch::ascend
