// CANN's calls for memory that processes share. What the driver would check is in npu/windows.cpp.
#include "host/device.h"
#include "host/export.h"

namespace tilestitch::emulator {
namespace {

using namespace cann;

// Where a fabric handle has its token. Not first, so that taking it for a plain handle fails.
constexpr size_t kTokenOffset = sizeof(FabricHandle) - sizeof(uint64_t);
constexpr uint32_t kUnregistered = 2;  // Kinds of location, as is the next.
constexpr uint32_t kManaged = 3;
constexpr uint64_t kMostReservedBytes = uint64_t{1} << 40;

struct Physical : Object {
  std::weak_ptr<DeviceProcess> device;
  uint64_t number = 0;
  uint64_t imported_token = 0;

  std::shared_ptr<DeviceProcess> living_device() const {
    auto living = device.lock();
    require(living != nullptr, kInvalidHandle, "the memory's device has been reset");
    return living;
  }
};

// The aclrt layer has a code of its own for what it checks itself.
void require_argument(bool condition, std::string_view reason) {
  require(condition, kInvalidArgument, reason);
}

uint64_t ask(DeviceProcess& device, WindowRequest request, const std::array<uint64_t, 4>& values,
             std::string_view more = {}) {
  return device.ask(Request::Window, values, static_cast<char>(request) + std::string(more)).values[0];
}

uint64_t ask(WindowRequest request, const std::array<uint64_t, 4>& values, std::string_view more = {}) {
  return ask(*DeviceProcess::current(), request, values, more);
}

std::shared_ptr<Context> current_context() {
  DeviceProcess::current();
  return find<Context>(Context::current());
}

Handle publish_physical(const std::shared_ptr<DeviceProcess>& device, uint64_t number, uint64_t token = 0) {
  const auto physical = std::make_shared<Physical>();
  physical->device = device;
  physical->number = number;
  physical->imported_token = token;
  return publish(physical);
}

// Gives the driver's id.
uint32_t check_memory(const PhysicalMemory& memory) {
  require_argument(memory.location.kind != kUnregistered && memory.location.kind != kManaged,
                   "memory cannot be made in that kind of place");
  require(memory.location.kind == kOnDevice, kNotSupported, "the emulator only has memory on a device");
  require_argument(memory.pages == Pages::HugeHbm || memory.pages == Pages::NormalHbm,
                   "the emulator's devices only have ACL_HBM_MEM_HUGE and ACL_HBM_MEM_NORMAL");
  return driver_id_of(static_cast<int32_t>(memory.location.id));
}

void granularity(const PhysicalMemory* memory, uint32_t option, size_t* bytes) {
  require_argument(memory != nullptr && bytes != nullptr, "a pointer is null");
  check_memory(*memory);
  require_valid(option <= 1, "no such granularity");
  *bytes = kGranuleBytes;
}

void allocate_physical(Handle* handle, size_t size, const PhysicalMemory* memory, uint64_t flags) {
  require_argument(handle != nullptr && memory != nullptr && size > 0, "a pointer is null, or the size is 0");
  require_argument(flags == 0 && memory->handle_type == 0 && memory->allocation_type == 0,
                   "the flags, the handle type and the allocation type must be 0");
  const uint32_t chip = check_memory(*memory);
  require_valid(size % kGranuleBytes == 0, "the size is not a multiple of the granularity");
  require(size <= kMemoryBytes, kOutOfMemory, "the device has 64 GiB");
  DeviceProcess::current();
  const auto device = DeviceProcess::by_driver_id(chip);
  device->require_healthy();
  *handle = publish_physical(device, ask(*device, WindowRequest::Create, {size, chip}));
}

void free_physical(Handle handle) {
  require_argument(handle != nullptr, "the handle is null");
  const auto physical = find<Physical>(handle);
  ask(*physical->living_device(), WindowRequest::Free, {physical->number});
  withdraw(handle);
}

void reserve(void** address, size_t size, size_t alignment, void* wanted, uint64_t flags) {
  require_argument(address != nullptr && size > 0, "the pointer is null, or the size is 0");
  require_argument(flags <= kHugePages, "the flags must be 0 or 1");
  require_valid(alignment == 0, "the alignment must be 0");
  require(wanted == nullptr, kNotSupported, "an address cannot be chosen");
  require(size <= kMostReservedBytes, kOutOfMemory, "the emulator reserves at most 1 TiB at once");
  *address = reinterpret_cast<void*>(ask(WindowRequest::Reserve, {size, current_context()->driver_id}));
}

template <WindowRequest kRequest>
void undo_at(void* address) {
  require_argument(address != nullptr, "the address is null");
  ask(kRequest, {reinterpret_cast<uint64_t>(address)});
}

void map(void* address, size_t size, size_t offset, Handle handle, uint64_t flags) {
  require_argument(address != nullptr && handle != nullptr && size > 0,
                   "a pointer is null, or the size is 0");
  require_argument(flags == 0, "the flags must be 0");
  require_valid(offset == 0, "the offset must be 0");
  const auto physical = find<Physical>(handle);
  require_valid(physical->living_device() == DeviceProcess::current(), "the memory is another device's");
  ask(WindowRequest::Map, {reinterpret_cast<uint64_t>(address), size, physical->number});
}

void set_access(void* address, size_t size, const MemoryAccess* access, size_t count) {
  require_valid(address != nullptr && access != nullptr && count > 0, "a pointer is null, or the count is 0");
  require(count == 1 && access->location.kind == kOnDevice &&
              (access->access == Access::None || access->access == Access::ReadWrite),
          kNotSupported, "the emulator gives one device all access or none");
  require(access->location.id == current_context()->driver_id, kDriverError,
          "the location is not the driver's id of this device");
  ask(WindowRequest::SetAccess, {reinterpret_cast<uint64_t>(address), size, access->access != Access::None});
}

// Gives where in a shareable handle of this kind the token is.
size_t check_kind(ShareKind kind) {
  require_valid(kind == ShareKind::Plain || kind == ShareKind::Fabric, "no such kind of handle");
  if (kind == ShareKind::Plain) return 0;
  require(kPart.has_fabric && setting("TILESTITCH_EMULATOR_FABRIC", 1) != 0, kNotSupported,
          "this device has no fabric");
  return kTokenOffset;
}

uint64_t token_in(const char* shareable, ShareKind kind) {
  require_argument(shareable != nullptr, "the shareable handle is null");
  uint64_t token = 0;
  std::memcpy(&token, shareable + check_kind(kind), sizeof token);
  return token;
}

void export_as(Handle handle, uint64_t flags, ShareKind kind, char* shareable) {
  require_argument(handle != nullptr && shareable != nullptr, "a pointer is null");
  require_valid(flags <= kAnyImporter, "the flags must be 0 or 1");
  const size_t offset = check_kind(kind);
  const auto physical = find<Physical>(handle);
  const uint64_t token =
      ask(*physical->living_device(), WindowRequest::Export,
          {physical->number, static_cast<uint64_t>(kind), static_cast<uint64_t>(getpid()), flags});
  std::memset(shareable, 0, offset);
  std::memcpy(shareable + offset, &token, sizeof token);
}

void export_plain(Handle handle, uint32_t handle_type, uint64_t flags, char* shareable) {
  require_argument(handle_type == 0, "the handle type must be 0");
  export_as(handle, flags, ShareKind::Plain, shareable);
}

void allow_as(const char* shareable, ShareKind kind, const char* processes, size_t count) {
  require_argument(processes != nullptr && count > 0, "there are no processes");
  ask(WindowRequest::Allow, {token_in(shareable, kind), static_cast<uint64_t>(kind)},
      {processes, count * sizeof(int32_t)});
}

void allow_plain(uint64_t token, const char* processes, size_t count) {
  allow_as(reinterpret_cast<const char*>(&token), ShareKind::Plain, processes, count);
}

void this_process(int32_t* id) {
  require_argument(id != nullptr, "the pointer is null");
  *id = getpid();
}

void import_as(const char* shareable, ShareKind kind, uint64_t flags, Handle* handle) {
  require_argument(handle != nullptr && flags == 0, "the pointer is null, or the flags are not 0");
  const uint64_t token = token_in(shareable, kind);
  const auto has_it = [token](const Object& object) {
    const auto* physical = dynamic_cast<const Physical*>(&object);
    return physical != nullptr && physical->imported_token == token && !physical->device.expired();
  };
  require_valid(token == 0 || !any_object(has_it), "this process has imported the handle already");
  const auto device = DeviceProcess::current();
  device->require_healthy();
  const uint64_t number = ask(
      WindowRequest::Import,
      {token, static_cast<uint64_t>(kind), static_cast<uint64_t>(getpid()), current_context()->driver_id});
  *handle = publish_physical(device, number, token);
}

void require_current(int32_t device) {
  require(driver_id_of(device) == current_context()->driver_id, kNoContext,
          "that is not this thread's device");
}

void import_plain(uint64_t token, int32_t device, Handle* handle) {
  require_current(device);
  import_as(reinterpret_cast<const char*>(&token), ShareKind::Plain, 0, handle);
}

// As outside a container, where the driver's ids are the physical ones.
void physical_id(int32_t device, uint32_t* chip) {
  result(chip) = driver_id_of(device);
}

void enable_by_physical_id(int32_t device, uint32_t chip, uint32_t flags) {
  require_current(device);
  require_valid(chip < installed_devices() && chip != driver_id_of(device) && flags == 0,
                "the peer is not another chip, or the flags are not 0");
  ask(WindowRequest::EnablePeer, {chip});
}

void enable_peer_access(int32_t peer, uint32_t flags) {
  require(flags == 0, kUnsupportedArgument, "the flags must be 0");
  const int32_t device = current_context()->logical_id;
  require_argument(peer != device, "the peer is this device");
  enable_by_physical_id(device, driver_id_of(peer), flags);
}

// Unlike aclrtDeviceEnablePeerAccess, this takes the peer's physical id.
void peer_access_status(int32_t device, uint32_t chip, int32_t* status) {
  require_argument(status != nullptr, "the pointer is null");
  require_current(device);
  *status = static_cast<int32_t>(ask(WindowRequest::PollPeer, {chip}));
}

}  // namespace

TILESTITCH_EXPORT(aclrtMemGetAllocationGranularity, granularity)
TILESTITCH_EXPORT(aclrtMallocPhysical, allocate_physical)
TILESTITCH_EXPORT(aclrtFreePhysical, free_physical)
TILESTITCH_EXPORT(aclrtReserveMemAddress, reserve)
TILESTITCH_EXPORT(aclrtReleaseMemAddress, undo_at<WindowRequest::Release>)
TILESTITCH_EXPORT(aclrtMapMem, map)
TILESTITCH_EXPORT(aclrtUnmapMem, undo_at<WindowRequest::Unmap>)
TILESTITCH_EXPORT(aclrtMemSetAccess, set_access)
TILESTITCH_EXPORT(aclrtMemExportToShareableHandle, export_plain)
TILESTITCH_EXPORT(aclrtMemExportToShareableHandleV2, export_as)
TILESTITCH_EXPORT(aclrtMemSetPidToShareableHandle, allow_plain)
TILESTITCH_EXPORT(aclrtMemSetPidToShareableHandleV2, allow_as)
TILESTITCH_EXPORT(aclrtDeviceGetBareTgid, this_process)
TILESTITCH_EXPORT(aclrtMemImportFromShareableHandle, import_plain)
TILESTITCH_EXPORT(aclrtMemImportFromShareableHandleV2, import_as)
TILESTITCH_EXPORT(rtGetDevicePhyIdByIndex, physical_id)
TILESTITCH_EXPORT(rtEnableP2P, enable_by_physical_id)
TILESTITCH_EXPORT(aclrtDeviceEnablePeerAccess, enable_peer_access)
TILESTITCH_EXPORT(aclrtDevicePeerAccessStatus, peer_access_status)

}  // namespace tilestitch::emulator
