// One Ascend device as this process sees it, with its memory and streams.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string_view>
#include <vector>

#include "ascend/host/cann.h"
#include "base/bytes.h"
#include "device/chips.h"

namespace tilestitch::ascend {

class AicoreExecutor;

// A word of device memory that a caller's stream waits for. The stream may reach that wait long after the
// word was raised, so none is ever lowered, or freed.
struct Gate {
  uint64_t address;
  uint64_t value;
};

// Lives until the process ends, since closing a device means resetting it under every other library that uses
// it. Any thread may use it, while it holds a Visit.
class Npu {
 public:
  // Gives the thread back the context that it had, which may be another library's. If it had none, ours
  // stays.
  using Visit = std::unique_ptr<void, std::function<void(cann::Handle)>>;

  // Throws RunError, or ArgumentError if the machine has no such device.
  static Npu& open(const std::filesystem::path& toolkit, ChipId chip, int id);

  const cann::Toolkit& cann() const { return cann_; }
  ChipId chip() const { return chip_; }
  int id() const { return id_; }
  uint32_t driver_id() const { return driver_id_; }
  const std::string& soc_name() const { return soc_name_; }
  std::string name() const;

  // Makes this the thread's device. Throws RunError, with the first cause, if it is unusable.
  [[nodiscard]] Visit enter() const;
  // The same, but a thread that has another context of this device keeps that, and with it its streams.
  [[nodiscard]] Visit enter_as_caller() const;
  void require_usable() const;
  // Tries to write a word, even if the device is unusable or the process is exiting: a stream may wait for
  // it.
  void signal(uint64_t address, uint64_t value) const noexcept;

  // For destructors. An unusable device may still be using its resources, so they stay.
  void release(const cann::TypedEntryPoint<cann::Handle>& call, cann::Handle resource) const noexcept;
  // Only the first cause is kept.
  void give_up(const std::string& cause);
  bool usable() const;

  // What all users of the device share.
  std::mutex installing;
  std::set<uint64_t> installed;  // The fingerprints of the libraries on the device. Guarded by `installing`.
  std::shared_ptr<const AicoreExecutor> executor;  // Set once, under `installing`.
  std::atomic<bool> has_given_dispatcher = false;  // From DeviceOptions, so it may not answer as ours does.
  std::atomic<uint64_t> code_uploads = 0;
  std::timed_mutex running;  // The executor takes every core. Also guards `runs`.
  uint64_t runs = 0;
  std::mutex gating;
  std::vector<std::shared_ptr<void>> gate_memory;  // Guarded by `gating`, as are the next.
  std::vector<Gate> unused_gates;
  std::mutex peering;
  std::set<uint32_t> peers;  // The physical ids of the chips that it may reach. Guarded by `peering`.
  std::mutex closing;
  std::list<uint64_t> closed;  // Ids for the AICPU runtime to free. Guarded by `closing`.

 private:
  Npu(const cann::Toolkit& cann, ChipId chip, int id);
  cann::Handle current_context() const;
  Visit returning_to(cann::Handle context) const;
  void check_chip();

  const cann::Toolkit& cann_;
  const ChipId chip_;
  const int id_;
  const pid_t process_;
  uint32_t driver_id_ = 0;
  cann::Handle context_ = nullptr;
  std::string soc_name_;
  std::once_flag giving_up_;
  std::atomic<bool> given_up_ = false;
  std::string cause_;
};

// Device memory. Everything but destruction needs the thread to have entered the device.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(const Npu& npu, uint64_t size);
  DeviceBuffer(const Npu& npu, std::string_view content);

  uint64_t address() const { return reinterpret_cast<uint64_t>(memory_.get()); }
  uint64_t size() const { return size_; }
  const std::shared_ptr<void>& memory() const { return memory_; }

 private:
  std::shared_ptr<void> memory_;
  uint64_t size_ = 0;
};

void copy_to_device(const Npu& npu, uint64_t address, std::string_view bytes);
void copy_to_host(const Npu& npu, void* destination, uint64_t address, uint64_t size);

}  // namespace tilestitch::ascend
