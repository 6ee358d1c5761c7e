#include <charconv>
#include <cmath>
#include <thread>

#include <fmt/format.h>

#include "api/devices.h"
#include "api/groups.h"
#include "ascend/host/device.h"
#include "ascend/host/diagnosis.h"
#include "cpu/debugger.h"
#include "cpu/device.h"
#include "device/array_access.h"

namespace tilestitch {
namespace {

constexpr int kMaxThreads = 4096;

std::unique_ptr<device::Backend> open_backend(const device::DeviceName& name, DeviceOptions options) {
  // The clock runs on at a breakpoint, and the guard would then end the kernel.
  if (options.debug && cpu::is_in_debugger()) options.timeout = 0;
  std::unique_ptr<device::Backend> backend =
      name.is_cpu ? cpu::open_device(name.chip, options) : ascend::open_device(name.chip, name.id, options);
  backend->name = name;
  backend->checks = options.check;
  backend->keeps_going = options.keep_going;
  backend->stops_at_nan = options.stop_at_nan;
  const bool needs_cpu = options.check || options.stop_at_nan || options.estimate;
  if (needs_cpu && !name.is_cpu) backend->rehearsal = cpu::open_device(name.chip, options);
  return backend;
}

// A forked child has none of its threads to join. And Python may collect a device on that device's own
// thread.
void close_backend(const device::Backend* backend) {
  if (backend->is_inherited()) return;
  if (backend->membership && backend->membership->is_own_thread())
    return std::thread([backend] { delete backend; }).detach();
  delete backend;
}

}  // namespace

void api::check_options(const device::DeviceName& name, const DeviceOptions& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw ArgumentError(fmt::format("threads must be from 1 to {}, not {}", kMaxThreads, options.threads));
  }
  if (std::isnan(options.timeout) || options.timeout < 0) {
    throw ArgumentError(fmt::format("timeout must be a positive number of seconds, not {}", options.timeout));
  }
  if (options.keep_going && !options.check)
    throw ArgumentError("keep_going is for the findings of check; set check too (--check)");
  if (name.is_cpu && options.emulate) {
    throw ArgumentError("emulate stands in for an NPU's toolkit; use it with the device " +
                        device::list_chips(&Chip::name, " or "));
  }
  if (options.debug && !name.is_cpu) {
    const Chip& chip = chip_of(name.chip);
    throw ArgumentError(fmt::format(
        "debug is for the CPU devices, since gdb reaches no kernel on an NPU or the emulator; use "
        "the device {}, which follows the rules of {}",
        chip.cpu_device, chip.name));
  }
}

device::DeviceName device::parse_device_name(std::string_view name) {
  const size_t colon = name.find(':');
  for (const Chip& chip : kChips) {
    const auto row = static_cast<ChipId>(&chip - kChips);
    if (name == chip.cpu_device) return {row, true, 0};
    if (name.substr(0, colon) != chip.name) continue;
    const std::string_view digits = colon == std::string_view::npos ? "0" : name.substr(colon + 1);
    int id = -1;
    const char* end = std::from_chars(digits.begin(), digits.end(), id).ptr;
    if (id < 0 || end != digits.end()) {
      throw ArgumentError(fmt::format("device '{}': the id must be a number, as in {}:0", name, chip.name));
    }
    return {row, false, id};
  }
  throw ArgumentError(fmt::format("unknown device '{}'; the choices are {}, {}[:id]", name,
                                  list_chips(&Chip::cpu_device, ", "),
                                  list_chips(&Chip::name, "[:id] and ")));
}

Device::Device(std::string_view name, const DeviceOptions& options) {
  const device::DeviceName parsed = device::parse_device_name(name);
  api::check_options(parsed, options);
  std::unique_ptr<device::Backend> opened =
      options.group._connect
          ? api::open_in_group(open_backend, parsed, /*has_id=*/name.find(':') != name.npos, options)
          : open_backend(parsed, options);
  backend_.reset(opened.release(), close_backend);
}

std::optional<int> Device::npu() const {
  return backend_->name.is_cpu ? std::nullopt : std::optional(backend_->name.id);
}

int Device::rank() const {
  return backend_->membership ? backend_->membership->roster().rank() : 0;
}

int Device::ranks() const {
  return backend_->membership ? backend_->membership->roster().ranks() : 1;
}

Array Device::tensor(const Array& array, const Interrupter* interrupter) const {
  backend_->check_process();
  Region region = device::ArrayAccess::region(array);
  detail::pack(region);

  // The memory goes before the device that it came from.
  struct Resident {
    std::shared_ptr<device::Backend> backend;
    std::shared_ptr<void> memory;
  };
  const auto bytes = static_cast<size_t>(array.size() * region.element_bytes);
  auto resident = std::make_shared<Resident>(Resident{backend_, backend_->allocate(bytes)});
  region.address = reinterpret_cast<int64_t>(resident->memory.get());
  Array tensor =
      device::ArrayAccess::make(region, array.element(), /*writable=*/true, std::move(resident), backend_);
  tensor.assign(array, interrupter);
  return tensor;
}

Array Device::view(const Array& memory) const {
  const Region& region = device::ArrayAccess::region(memory);
  if (memory.on_device() &&
      (memory.npu() != npu() || device::ArrayAccess::device(memory)->name.chip != backend_->name.chip))
    throw ArgumentError("this tensor is in the memory of another device; copy it with tensor()");
  if (!device::ArrayAccess::is_region(memory) || region.address % region.element_bytes != 0)
    throw ArgumentError("a device's tensor must be aligned, and in its byte order; copy it with tensor()");
  return device::ArrayAccess::on(backend_, memory);
}

std::vector<Finding> inspect_device(std::string_view name, bool emulate) {
  InspectOptions options;
  options.emulate = emulate;
  return inspect_device(name, options);
}

std::vector<Finding> inspect_device(std::string_view name, const InspectOptions& options) {
  constexpr int kLongestWatchdogSeconds = 86'400;
  const device::DeviceName parsed = device::parse_device_name(name);
  api::check_options(parsed, {.emulate = options.emulate});
  if (!(options.watchdog_seconds >= 0 && options.watchdog_seconds <= kLongestWatchdogSeconds)) {
    throw ArgumentError(
        fmt::format("the run that outlasts the watchdog must take from 0 to {} seconds, not {}",
                    kLongestWatchdogSeconds, options.watchdog_seconds));
  }
  if (parsed.is_cpu && options.watchdog_seconds > 0)
    throw ArgumentError("a CPU device has no watchdog: name " + device::list_chips(&Chip::name, " or "));

  std::vector<Finding> findings;
  InspectOptions collecting = options;
  collecting.report = [&](const Finding& finding) {
    findings.push_back(finding);
    if (options.report) options.report(finding);
  };
  if (parsed.is_cpu) {
    std::ranges::for_each(cpu::inspect(), collecting.report);
    collecting.report(ascend::look_for_npus());
  }
  std::ranges::for_each(ascend::list_needs(), collecting.report);
  if (!parsed.is_cpu) ascend::walk_stages(parsed, collecting);
  return findings;
}

}  // namespace tilestitch
