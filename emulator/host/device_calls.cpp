// CANN's calls for devices, memory and the register window.
#include <tilestitch/detail/abi.h>

#include "host/device.h"
#include "host/export.h"

namespace tilestitch::emulator {
namespace {

using namespace cann;

Part current_part() {
  return DeviceProcess::is_set() ? DeviceProcess::current()->part() : configured_part();
}

void give_text(const std::string& text, char* buffer, uint32_t capacity, Status too_short) {
  require_valid(buffer != nullptr && capacity > 0, "there is no buffer");
  require(text.size() < capacity, too_short, "the buffer is too short");
  std::memcpy(buffer, text.c_str(), text.size() + 1);
}

void count_devices(int32_t* count) {
  result(count) = driver_ids().size();
}

template <bool kForce>
void reset(int32_t device) {
  DeviceProcess::reset(device, kForce);
}

// A thread without a context is no error to CANN's log.
void current_context(Handle* context) {
  result(context) = Context::current();
  require(*context != nullptr, kNoContext, kUnlogged);
}

void current_device(int32_t* id) {
  Handle context = nullptr;
  current_context(&context);
  result(id) = find<Context>(context)->logical_id;
}

void create_context(Handle* context, uint32_t /*flags*/, int32_t device) {
  Handle& created = result(context);
  DeviceProcess::set(device);
  created = publish(std::make_shared<Context>(device));
  Context::set_current(created);
}

// The device takes whole seconds, in 32 bits, and 0 for its default.
void set_op_timeout(uint64_t microseconds, uint64_t* granted) {
  DeviceProcess::current();
  result(granted) = microseconds;
  DeviceProcess::set_op_timeout(static_cast<uint32_t>(microseconds / 1'000'000));
}

void package_version(const char* package, char* version) {
  require_valid(package != nullptr, "the package is null");
  const char* given = std::getenv("TILESTITCH_EMULATOR_CANN");
  const std::string number = std::string_view(package) == "driver" ? "25.5.0"
                             : given != nullptr                    ? given
                                                                   : "9.1.0";
  give_text(number + " (emulated)", version, kLongestVersion, kInternalError);
}

void soc_version(char* buffer, uint32_t capacity) {
  give_text(current_part().soc_name, buffer, capacity, kInternalError);
}

void soc_spec(const char* section, const char* key, char* buffer, uint32_t capacity) {
  require_valid(section != nullptr && key != nullptr, "the section or the key is null");
  const Part part = current_part();
  const std::map<std::string, std::string> spec = {
      {"SoCInfo.cube_core_cnt", std::to_string(part.clusters)},
      {"SoCInfo.vector_core_cnt", std::to_string(2 * part.clusters)},
      {"SoCInfo.ai_cpu_cnt", std::to_string(kAicpus)},
      {"version.NpuArch", part.npu_arch},
      {"version.Short_SoC_version", part.short_name},
  };
  const auto found = spec.find(std::string(section) + "." + key);
  require_valid(found != spec.end(), "no such key");
  give_text(found->second, buffer, capacity, kInvalidParameter);
}

void count_aicores(uint32_t* count) {
  result(count) = current_part().clusters;
}

void count_aicpus(uint32_t* count) {
  result(count) = kAicpus;
}

void usable_cores(Handle stream, CoreResource resource, uint32_t* count) {
  StreamChannel::of_current_device(stream);
  require_valid(resource == CoreResource::Cube || resource == CoreResource::Vector, "no such resource");
  result(count) = current_part().clusters * (resource == CoreResource::Cube ? 1 : 2);
}

// The cores only check that they are given this address back.
void sync_base(uint64_t* address, uint32_t* size) {
  require(kPart.has_sync_base, kNotSupported, "this chip has no such address");
  result(address) = DeviceProcess::current()->register_window();
  result(size) = 32;
}

void allocate(void** address, uint64_t size, uint32_t /*type*/, uint16_t /*module*/) {
  void*& allocated = result(address);
  allocated = reinterpret_cast<void*>(DeviceProcess::current()->allocate(size));
}

void release(void* address) {
  DeviceProcess::current()->free(reinterpret_cast<uint64_t>(address));
}

void allocate_by_policy(void** address, uint64_t size, uint32_t /*policy*/) {
  allocate(address, size, 0, 0);
}

void copy(char* to, uint64_t capacity, const char* from, uint64_t size, CopyKind kind) {
  if (size == 0) return;
  require_copy(to, capacity, from, size, kind);
  const auto device = DeviceProcess::current();
  if (kind == CopyKind::HostToDevice) return device->write(reinterpret_cast<uint64_t>(to), {from, size});
  if (kind == CopyKind::DeviceToHost) return device->read(reinterpret_cast<uint64_t>(from), to, size);
  std::string bytes(size, '\0');
  device->read(reinterpret_cast<uint64_t>(from), bytes.data(), size);
  device->write(reinterpret_cast<uint64_t>(to), bytes);
}

void copy_rows(char* to, uint64_t to_pitch, const char* from, uint64_t from_pitch, uint64_t width,
               uint64_t height, CopyKind kind) {
  require_valid(
      width > 0 && width <= std::min(to_pitch, from_pitch) && height > 0 && height <= kMostCopiedRows,
      "a width or the height is out of range");
  require(kind == CopyKind::HostToDevice || kind == CopyKind::DeviceToHost, kNotSupported,
          "rows are only copied between host and device");
  for (uint64_t row = 0; row < height; ++row)
    copy(to + row * to_pitch, width, from + row * from_pitch, width, kind);
}

void fill(void* address, size_t capacity, int32_t value, size_t size) {
  if (size == 0) return;
  require(address != nullptr, kInvalidArgument, "the address is null");
  require_valid(size <= capacity, "the destination is too short");
  const auto device = DeviceProcess::current();
  const auto start = reinterpret_cast<uint64_t>(address);
  device->require_allocated(start, size);
  device->ask(Request::Fill, {start, size, static_cast<uint8_t>(value)});
}

void map_all_registers(int32_t type, AddressMapRequest* request, size_t size, AddressMap* map, size_t*) {
  require(kPart.maps_one_window && type == 0 && request != nullptr && size == sizeof *request &&
              request->address_type == kCoreControlAddresses && map != nullptr,
          kHalInvalidValue, "not a request for this chip's control registers");
  const auto device = DeviceProcess::by_driver_id(request->device);
  *map = {device->register_window(), device->part().slots * kClusterWindowBytes};
}

void map_cluster(uint32_t id, ResourceMapRequest* request, uint64_t* address, uint32_t* size) {
  require(!kPart.maps_one_window && request != nullptr && request->process_type == 0 &&
              request->resource_type == 0 && address != nullptr && size != nullptr &&
              *size == 3 * kCoreWindowBytes,
          kHalInvalidValue, "not a request for the registers of a cluster of this chip");
  const auto device = DeviceProcess::by_driver_id(id);
  require(request->resource < device->part().slots && device->part().enabled(request->resource),
          kHalInvalidValue, "this part has no such cluster");
  *address = device->register_window() + request->resource * kClusterWindowBytes;
}

void enabled_clusters(uint32_t id, int32_t module, int32_t info, uint64_t* bitmap, int32_t* size) {
  require(kPart.maps_one_window && module == kAicoreModule && info == kOccupancyInfo && bitmap != nullptr &&
              size != nullptr && *size == 16,
          kHalInvalidValue, "not a request for this chip's enabled clusters");
  const Part part = DeviceProcess::by_driver_id(id)->part();
  bitmap[0] = bitmap[1] = 0;
  for (uint32_t slot = 0; slot < part.slots; ++slot) bitmap[0] |= uint64_t{part.enabled(slot)} << slot;
}

}  // namespace

// CANN has no such call. The text lasts until the next one on any thread for the same device.
extern "C" TILESTITCH_API const char* tilestitch_take_warnings() try {
  return DeviceProcess::current()->take_warnings().c_str();
} catch (const Refusal&) {
  return "";  // The device is gone, which its other calls report.
}

TILESTITCH_EXPORT(rtGetDeviceCount, count_devices)
TILESTITCH_EXPORT(rtSetDevice, DeviceProcess::set)
TILESTITCH_EXPORT(rtGetDevice, current_device)
TILESTITCH_EXPORT(rtCtxCreate, create_context)
TILESTITCH_EXPORT(rtCtxGetCurrent, current_context)
TILESTITCH_EXPORT(rtCtxSetCurrent, Context::set_current)
TILESTITCH_EXPORT(rtSetOpExecuteTimeOutV2, set_op_timeout)
TILESTITCH_EXPORT(aclsysGetVersionStr, package_version)
TILESTITCH_EXPORT(rtDeviceReset, reset<false>)
TILESTITCH_EXPORT(rtDeviceResetForce, reset<true>)
TILESTITCH_EXPORT(rtGetSocVersion, soc_version)
TILESTITCH_EXPORT(rtGetSocSpec, soc_spec)
TILESTITCH_EXPORT(rtGetAiCoreCount, count_aicores)
TILESTITCH_EXPORT(rtGetAiCpuCount, count_aicpus)
TILESTITCH_EXPORT(rtsGetStreamResLimit, usable_cores)
TILESTITCH_EXPORT(aclrtGetStreamResLimit, usable_cores)
TILESTITCH_EXPORT(rtGetC2cCtrlAddr, sync_base)
TILESTITCH_EXPORT(rtMalloc, allocate)
TILESTITCH_EXPORT(rtFree, release)
TILESTITCH_EXPORT(rtMemcpy, copy)
TILESTITCH_EXPORT(rtMemcpy2d, copy_rows)
TILESTITCH_EXPORT(aclrtSetDevice, DeviceProcess::set)
TILESTITCH_EXPORT(aclrtMalloc, allocate_by_policy)
TILESTITCH_EXPORT(aclrtFree, release)
TILESTITCH_EXPORT(aclrtMemcpy, copy)
TILESTITCH_EXPORT(aclrtMemset, fill)
TILESTITCH_EXPORT(halMemCtl, map_all_registers)
TILESTITCH_EXPORT(halResMap, map_cluster)
TILESTITCH_EXPORT(halGetDeviceInfoByBuff, enabled_clusters)

}  // namespace tilestitch::emulator
