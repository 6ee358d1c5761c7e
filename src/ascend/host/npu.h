// One Ascend device as this process sees it, with its memory and streams.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string_view>

#include "ascend/host/cann.h"
#include "device/chips.h"

namespace tilestitch::ascend {

class AicoreExecutor;

// Lives until the process ends, since closing a device means resetting it under every other library that uses
// it. Any thread may use it, after enter().
class Npu {
 public:
  // Throws RunError, or ArgumentError if the machine has no such device.
  static Npu& open(const std::filesystem::path& toolkit, ChipId chip, int id);

  const cann::Toolkit& cann() const { return cann_; }
  ChipId chip() const { return chip_; }
  uint32_t driver_id() const { return driver_id_; }
  const std::string& soc_name() const { return soc_name_; }
  std::string name() const;

  // Makes this the thread's device. Throws RunError, with the first cause, if it is unusable.
  void enter() const;
  // The same for destructors. If it gives false the device may still be using its resources, so they stay.
  bool try_enter() const noexcept;
  // Only the first cause is kept.
  void give_up(const std::string& cause);
  bool usable() const;

  // What all users of the device share.
  std::mutex installing;
  std::set<uint64_t> installed;  // The fingerprints of the libraries on the device. Guarded by `installing`.
  std::shared_ptr<const AicoreExecutor> executor;  // Set once, under `installing`.
  std::timed_mutex running;                        // The executor takes every core. Also guards `runs`.
  uint64_t runs = 0;
  std::mutex closing;
  std::list<uint64_t> closed;  // Ids for the AICPU runtime to free. Guarded by `closing`.

 private:
  Npu(const cann::Toolkit& cann, ChipId chip, int id);

  const cann::Toolkit& cann_;
  const ChipId chip_;
  const int id_;
  const pid_t process_;
  uint32_t driver_id_ = 0;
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

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

class Stream {
 public:
  explicit Stream(Npu& npu);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  cann::Handle handle() const { return handle_; }

  // Whether all that was launched has ended. A fault that it reports makes the device unusable.
  bool wait(int milliseconds) const;
  // Waits for work that needs no attention. When it returns or throws, the work's buffers may be destroyed.
  void finish() const;
  // After a failure: gives the work a moment to end, and otherwise gives up on the device, with that
  // cause and what the wait reported.
  bool drain(std::string_view cause) const;

 private:
  Npu& npu_;
  cann::Handle handle_ = nullptr;
};

}  // namespace tilestitch::ascend
