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

// The AICPU's scheduler has a watchdog of its own, which takes no notice of a launch's limit. This sets it to
// the longest, for the whole process: CANN has nothing narrower. Once, since the call fails if any device of
// the process is faulted, and devices that are opened later inherit the value. Needs the opening lock.
void lift_op_timeout(const cann::Toolkit& cann) {
  // The device takes seconds, in 32 bits, and has no value for never.
  constexpr uint64_t kMicroseconds = uint64_t{INT32_MAX} * 1'000'000;
  static auto& lifted_by = *new std::map<const cann::Toolkit*, pid_t>;
  if (lifted_by[&cann] == getpid() || !cann.rtSetOpExecuteTimeOutV2) return;
  uint64_t granted = 0;
  cann.rtSetOpExecuteTimeOutV2(kMicroseconds, &granted);
  lifted_by[&cann] = getpid();
}

// From then on, CANN's own static objects may be gone.
std::atomic<bool> is_exiting = false;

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
  // Each rtSetDevice takes a reference. This one is never dropped, so only a forced reset ends our context.
  const Visit visit = returning_to(current_context());
  cann.rtSetDevice(id);
  cann.rtCtxGetCurrent(&context_);
  // Now, so that it runs before the destructors of what CANN has made.
  std::atexit([] { is_exiting = true; });
  check_chip();
  lift_op_timeout(cann);
}

void Npu::check_chip() {
  const Chip& chip = chip_of(chip_);
  char text[128] = {};
  cann_.rtGetSocVersion(text, sizeof text - 1);
  soc_name_ = text;
  if (!cann_.rtGetSocSpec) return;
  cann_.rtGetSocSpec("version", "NpuArch", text, sizeof text - 1);
  if (std::string_view(text) != chip.hardware.npu_arch) {
    throw ArgumentError(
        fmt::format("device {} is an {} (architecture {}), which is not an {} (architecture {}). "
                    "Name the chip that this machine has.",
                    id_, soc_name_, text, chip.name, chip.hardware.npu_arch));
  }
}

std::string Npu::name() const {
  return fmt::format("{}:{}", chip_of(chip_).name, id_);
}

bool Npu::usable() const {
  return !given_up_ && process_ == getpid();
}

void Npu::require_usable() const {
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
}

cann::Handle Npu::current_context() const {
  cann::Handle context = nullptr;
  const cann::Status status = cann_.rtCtxGetCurrent.attempt(&context);
  if (status == cann::kNoContext) return nullptr;
  cann_.rtCtxGetCurrent.check(status);
  return context;
}

Npu::Visit Npu::returning_to(cann::Handle context) const {
  return {context, [this](cann::Handle previous) { cann_.rtCtxSetCurrent.attempt(previous); }};
}

Npu::Visit Npu::enter() const {
  require_usable();
  const cann::Handle previous = current_context();
  if (previous == context_) return nullptr;
  const cann::Status status = cann_.rtCtxSetCurrent.attempt(context_);
  if (status == cann::kInvalidParameter) {
    throw RunError(
        fmt::format("device {} is unusable until this process is restarted: another library has reset "
                    "it by force, which ends all that was on it.",
                    name()));
  }
  cann_.rtCtxSetCurrent.check(status);
  return returning_to(previous);
}

Npu::Visit Npu::enter_as_caller() const {
  require_usable();
  int32_t id = -1;
  if (current_context() != nullptr) cann_.rtGetDevice(&id);
  return id == id_ ? nullptr : enter();
}

void Npu::signal(uint64_t address, uint64_t value) const noexcept try {
  if (process_ != getpid()) return;
  const Visit visit = returning_to(current_context());
  cann_.rtCtxSetCurrent(context_);
  copy_to_device(*this, address, bytes_of(value));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a device that refuses this runs no stream.
}

void Npu::release(const cann::TypedEntryPoint<cann::Handle>& call, cann::Handle resource) const noexcept try {
  if (!usable() || is_exiting) return;
  const Visit visit = enter();
  call(resource);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell.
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
  memory_.reset(address, [&npu](void* memory) { npu.release(npu.cann().rtFree, memory); });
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

}  // namespace tilestitch::ascend
