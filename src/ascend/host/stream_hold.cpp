#include "ascend/host/stream_hold.h"

#include <fmt/core.h>

#include "ascend/host/stream.h"

namespace tilestitch::ascend {
namespace {

constexpr size_t kGatesAtOnce = 64;
constexpr size_t kGateBytes = 64;

Gate take_gate(Npu& npu) {
  const auto visit = npu.enter();
  const std::lock_guard lock(npu.gating);
  std::vector<Gate>& unused = npu.unused_gates;
  if (unused.empty()) {
    const DeviceBuffer words(npu, std::string(kGatesAtOnce * kGateBytes, '\0'));
    npu.gate_memory.push_back(words.memory());
    unused.reserve(npu.gate_memory.size() * kGatesAtOnce);  // So that giving one back cannot fail.
    for (size_t index = 0; index < kGatesAtOnce; ++index)
      unused.push_back({words.address() + index * kGateBytes, 0});
  }
  const Gate gate = unused.back();
  unused.pop_back();
  return {gate.address, gate.value + 1};
}

class CannStreamHold final : public device::StreamHold {
 public:
  explicit CannStreamHold(Npu& npu) : npu_(npu), gate_(take_gate(npu)) {}

  ~CannStreamHold() override {
    npu_.signal(gate_.address, gate_.value);
    if (event_ != nullptr) npu_.release(npu_.cann().rtEventDestroy, event_);
    const std::lock_guard lock(npu_.gating);
    npu_.unused_gates.push_back(gate_);
  }

  void enqueue(cann::Handle stream) {
    const auto visit = npu_.enter_as_caller();
    const cann::Toolkit& cann = npu_.cann();
    cann.rtEventCreate(&event_);
    const cann::Status status = cann.rtEventRecord.attempt(event_, stream);
    if (status == cann::kInvalidHandle || status == cann::kForeignStream) {
      cann.recent_error();  // So that it is not taken for the cause of a later failure.
      throw ArgumentError(fmt::format(
          "the stream {} is no stream of device {}, or not of this thread's context there; pass the handle "
          "that CANN gave, as long as it lives",
          stream, npu_.name()));
    }
    cann.rtEventRecord.check(status);
    const auto& wait = cann.aclrtValueWait ? cann.aclrtValueWait : cann.rtsValueWait;
    wait(reinterpret_cast<void*>(gate_.address), gate_.value, cann::ValueTest::AtLeast, stream);
  }

  void await_earlier_work(const Interrupter* interrupter) const override {
    const auto visit = npu_.enter();
    const auto& query = npu_.cann().rtEventQuery;
    for (const Pacer pacer;; pacer.pause()) {
      const cann::Status status = query.attempt(event_);
      if (status != cann::kEventBusy) return query.check(status);
      if (interrupter != nullptr && interrupter->interrupted()) device::refuse_interrupted_wait();
      npu_.require_usable();
    }
  }

 private:
  Npu& npu_;
  const Gate gate_;
  cann::Handle event_ = nullptr;
};

}  // namespace

std::unique_ptr<device::StreamHold> hold_stream(Npu& npu, cann::Handle stream) {
  auto hold = std::make_unique<CannStreamHold>(npu);
  hold->enqueue(stream);
  return hold;
}

}  // namespace tilestitch::ascend
