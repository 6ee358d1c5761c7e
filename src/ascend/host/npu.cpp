#include "ascend/host/npu.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "ascend/host/opening_lock.h"
#include "base/text.h"

namespace tilestitch::ascend {
namespace {

constexpr int kDrainMilliseconds = 3000;

// After these, every call fails with a code that says nothing of the cause, or hangs.
constexpr cann::Status kFaults[] = {cann::kAicoreTimeout,  cann::kAicoreException, cann::kAicpuTimeout,
                                    cann::kAicpuException, cann::kVectorTimeout,   cann::kVectorException,
                                    cann::kDriverError,    cann::kChannelClosed};

// The runtime numbers the visible devices from 0, but the driver's calls take the numbers in the list.
uint32_t driver_id_of(int id) {
  const std::string visible = environment("ASCEND_RT_VISIBLE_DEVICES").value_or("");
  if (visible.empty()) return id;
  std::istringstream list(visible);
  uint32_t listed = 0;
  for (int index = 0; list >> listed; ++index) {
    if (index == id) return listed;
    list >> std::ws;
    list.ignore();
  }
  throw RunError(
      fmt::format("ASCEND_RT_VISIBLE_DEVICES='{}' has no entry {}. Write it like '0,1'.", visible, id));
}

}  // namespace

Npu& Npu::open(const std::filesystem::path& toolkit, ChipId chip, int id) {
  const cann::Toolkit& cann = cann::Toolkit::open(toolkit);
  const OpeningLock lock;
  static auto& opened = *new std::map<std::tuple<const cann::Toolkit*, ChipId, int>, std::unique_ptr<Npu>>;
  std::unique_ptr<Npu>& npu = opened[{&cann, chip, id}];
  if (!npu) npu.reset(new Npu(cann, chip, id));
  return *npu;
}

Npu::Npu(const cann::Toolkit& cann, ChipId chip, int id)
    : cann_(cann), chip_(chip), id_(id), process_(getpid()) {
  int32_t count = 0;
  cann.rtGetDeviceCount(&count);
  if (id < 0 || id >= count) {
    throw ArgumentError(
        fmt::format("there is no device {}: this process sees {} Ascend devices. Check the id and "
                    "ASCEND_RT_VISIBLE_DEVICES.",
                    name(), count));
  }
  driver_id_ = driver_id_of(id);
  enter();

  char text[128] = {};
  cann.rtGetSocVersion(text, sizeof text - 1);
  soc_name_ = text;
  if (!cann.rtGetSocSpec) return;
  cann.rtGetSocSpec("version", "NpuArch", text, sizeof text - 1);
  if (std::string_view(text) != chip_of(chip).hardware.npu_arch) {
    throw ArgumentError(
        fmt::format("device {} is an {} (architecture {}), which is not an {} (architecture {}). "
                    "Name the chip that this machine has.",
                    id, soc_name_, text, chip_of(chip).name, chip_of(chip).hardware.npu_arch));
  }
}

std::string Npu::name() const {
  return fmt::format("{}:{}", chip_of(chip_).name, id_);
}

bool Npu::usable() const {
  return !given_up_ && process_ == getpid();
}

void Npu::enter() const {
  if (process_ != getpid()) {
    throw RunError(
        fmt::format("device {} was opened before this process was forked, and CANN does not survive a "
                    "fork. Start child processes with 'spawn'.",
                    name()),
        ErrorCode::Forked);
  }
  if (given_up_) {
    throw RunError(fmt::format("device {} is unusable until this process is restarted. The cause was: {}",
                               name(), cause_));
  }
  cann_.rtSetDevice(id_);
}

bool Npu::try_enter() const noexcept {
  return usable() && cann_.rtSetDevice.attempt(id_) == 0;
}

void Npu::give_up(const std::string& cause) {
  std::call_once(giving_up_, [&] {
    cause_ = cause;
    given_up_ = true;
  });
}

DeviceBuffer::DeviceBuffer(const Npu& npu, uint64_t size) : size_(size) {
  void* address = nullptr;
  npu.cann().rtMalloc(&address, std::max<uint64_t>(size, 1), cann::kHbmMemory, 0);
  memory_.reset(address, [&npu](void* memory) {
    if (npu.try_enter()) npu.cann().rtFree.attempt(memory);
  });
}

DeviceBuffer::DeviceBuffer(const Npu& npu, std::string_view content) : DeviceBuffer(npu, content.size()) {
  copy_to_device(npu, address(), content);
}

void copy_to_device(const Npu& npu, uint64_t address, std::string_view bytes) {
  if (bytes.empty()) return;
  npu.cann().rtMemcpy(reinterpret_cast<void*>(address), bytes.size(), bytes.data(), bytes.size(),
                      cann::CopyKind::HostToDevice);
}

void copy_to_host(const Npu& npu, void* destination, uint64_t address, uint64_t size) {
  if (size == 0) return;
  npu.cann().rtMemcpy(destination, size, reinterpret_cast<void*>(address), size,
                      cann::CopyKind::DeviceToHost);
}

Stream::Stream(Npu& npu) : npu_(npu) {
  npu.cann().rtStreamCreate(&handle_, 0);
}

Stream::~Stream() {
  if (npu_.try_enter()) npu_.cann().rtStreamDestroy.attempt(handle_);
}

bool Stream::wait(int milliseconds) const {
  const auto& synchronize = npu_.cann().rtStreamSynchronizeWithTimeout;
  const cann::Status status = synchronize.attempt(handle_, milliseconds);
  if (status == cann::kSyncTimeout) return false;
  try {
    synchronize.check(status);
  } catch (const cann::CallError& error) {
    if (std::ranges::count(kFaults, status) != 0) npu_.give_up(error.what());
    throw;
  }
  return true;
}

void Stream::finish() const {
  // Longer than the AICPU's watchdog, which has more to say.
  constexpr int kMilliseconds = 60'000;
  try {
    if (!wait(kMilliseconds)) npu_.cann().rtStreamSynchronizeWithTimeout.check(cann::kSyncTimeout);
  } catch (const RunError& error) {
    if (npu_.usable()) drain(error.what());
    throw;
  }
}

bool Stream::drain(std::string_view cause) const {
  try {
    npu_.cann().rtStreamSynchronizeWithTimeout(handle_, kDrainMilliseconds);
    return true;
  } catch (const cann::CallError& error) {
    npu_.give_up(fmt::format("{}\nAfter that, {}", cause, error.what()));
    return false;
  }
}

}  // namespace tilestitch::ascend
