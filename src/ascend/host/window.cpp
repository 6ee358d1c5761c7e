#include "ascend/host/window.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <thread>

namespace tilestitch::ascend {
namespace {

using cann::ShareKind;

// As long as simpler waits on a2a3. Like it, we then go on: a recent driver enables access at the import.
constexpr std::chrono::seconds kLongestWaitForPeerAccess{3};

// What a window's handle holds.
struct Offer {
  ShareKind kind;
  uint32_t chip;  // The physical id, which alone means the same in every process and container of a host.
  uint64_t size;
  uint64_t plain;
  cann::FabricHandle fabric;
};
static_assert(std::has_unique_object_representations_v<Offer>);

using Resource = std::unique_ptr<void, std::function<void(cann::Handle)>>;

Resource own(const Npu& npu, cann::Handle resource, const cann::TypedEntryPoint<cann::Handle>& release) {
  return {resource, [&npu, &release](cann::Handle owned) { npu.release(release, owned); }};
}

// Physical memory, ours or a peer's, at an address of this device.
class Mapping {
 public:
  // Takes over `physical`, also if it throws.
  Mapping(const Npu& npu, cann::Handle physical, uint64_t size, ShareKind kind)
      : physical_(own(npu, physical, npu.cann().aclrtFreePhysical)) {
    const cann::Toolkit& cann = npu.cann();
    void* address = nullptr;
    cann.aclrtReserveMemAddress(&address, size, 0, nullptr, kind == ShareKind::Fabric ? cann::kHugePages : 0);
    reserved_ = own(npu, address, cann.aclrtReleaseMemAddress);
    cann.aclrtMapMem(address, size, 0, physical, 0);
    mapped_ = own(npu, address, cann.aclrtUnmapMem);
    // CANN hands this id to the driver as it is.
    const cann::MemoryAccess access{cann::Access::ReadWrite, {npu.driver_id(), cann::kOnDevice}};
    cann.aclrtMemSetAccess(address, size, &access, 1);
  }

  cann::Handle physical() const { return physical_.get(); }
  uint64_t address() const { return reinterpret_cast<uint64_t>(mapped_.get()); }

 private:
  // Released from the last to the first.
  Resource physical_;
  Resource reserved_;
  Resource mapped_;
};

// aclrtDeviceEnablePeerAccess comes down to rtEnableP2P, but can only name a chip that this process sees.
void enable_peer_access(Npu& npu, uint32_t chip) {
  const auto is_on = [&] {
    int32_t status = 0;
    npu.cann().aclrtDevicePeerAccessStatus(npu.id(), static_cast<int32_t>(chip), &status);
    return status == 1;
  };
  const std::lock_guard lock(npu.peering);
  if (!npu.peers.contains(chip)) {
    // Another library may have enabled it, and CANN has no status that says so.
    if (!is_on()) npu.cann().rtEnableP2P(npu.id(), chip, 0);
    npu.peers.insert(chip);
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForPeerAccess;
  while (!is_on() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

class NpuWindow final : public ranks::Window {
 public:
  NpuWindow(Npu& npu, uint64_t bytes) : npu_(npu) {
    const auto visit = npu.enter();
    npu.cann().rtGetDevicePhyIdByIndex(npu.id(), &offer_.chip);
    if (share_over_fabric(bytes)) return;
    allocate(bytes, ShareKind::Plain);
    npu.cann().aclrtMemExportToShareableHandle(own_->physical(), 0, cann::kAnyImporter, &offer_.plain);
  }

  uint64_t address() const override { return own_->address(); }
  uint64_t size() const override { return offer_.size; }
  std::string handle() const override { return std::string(bytes_of(offer_)); }

  void admit(const std::string& handle) override {
    const Offer peer = read_offer(handle);
    const auto visit = npu_.enter();
    if (peer.kind == ShareKind::Plain) enable_peer_access(npu_, peer.chip);
  }

  // A process may import a handle only once, so a second call gives the first one's address.
  uint64_t map(const std::string& handle) override {
    const Offer peer = read_offer(handle);
    const auto visit = npu_.enter();
    auto mapped = peers_.find(handle);
    if (mapped == peers_.end())
      mapped = peers_.emplace(handle, Mapping(npu_, import_memory(peer), peer.size, peer.kind)).first;
    return mapped->second.address();
  }

  void read(uint64_t offset, void* to, size_t bytes) const override {
    const auto visit = npu_.enter();
    copy_to_host(npu_, to, address() + offset, bytes);
  }

  void write(uint64_t offset, std::string_view bytes) override {
    const auto visit = npu_.enter();
    copy_to_device(npu_, address() + offset, bytes);
  }

 private:
  void allocate(uint64_t bytes, ShareKind kind) {
    const cann::Toolkit& cann = npu_.cann();
    const cann::PhysicalMemory memory{
        .pages = kind == ShareKind::Fabric ? cann::Pages::HugeHbm : cann::Pages::NormalHbm,
        .location = {static_cast<uint32_t>(npu_.id()), cann::kOnDevice}};
    size_t granule = 0;
    cann.aclrtMemGetAllocationGranularity(&memory, cann::kLeastGranularity, &granule);
    const uint64_t granules = (std::max<uint64_t>(bytes, 1) - 1) / granule + 1;
    if (__builtin_mul_overflow(granules, granule, &offer_.size)) {
      throw RunError(fmt::format("out of memory: {} bytes asked for, for a window", bytes),
                     ErrorCode::OutOfMemory);
    }
    offer_.kind = kind;
    cann::Handle physical = nullptr;
    cann.aclrtMallocPhysical(&physical, size(), &memory, 0);
    own_.emplace(npu_, physical, size(), kind);
    cann.aclrtMemset(reinterpret_cast<void*>(address()), size(), 0, size());
  }

  // Of the parts that are called a2a3, only some have a fabric, and only an export tells which.
  bool share_over_fabric(uint64_t bytes) {
    const auto& share = npu_.cann().aclrtMemExportToShareableHandleV2;
    if (npu_.chip() != ChipId::A2A3 || !share) return false;
    allocate(bytes, ShareKind::Fabric);
    const cann::Status status =
        share.attempt(own_->physical(), cann::kAnyImporter, ShareKind::Fabric, &offer_.fabric);
    if (status != cann::kNotSupported) {
      share.check(status);
      return true;
    }
    npu_.cann().recent_error();  // Or CANN would add this to the text of a later failure.
    own_.reset();
    return false;
  }

  Offer read_offer(const std::string& handle) const {
    Offer peer{};
    if (handle.size() == sizeof peer) std::memcpy(&peer, handle.data(), sizeof peer);
    if (peer.kind != ShareKind::Plain && peer.kind != ShareKind::Fabric) {
      throw RunError(fmt::format(
          "a peer's window is not on an NPU, and this rank's is on {}; give all ranks one kind of device",
          npu_.name()));
    }
    if (peer.chip == offer_.chip) {
      throw RunError(
          fmt::format("two ranks are on one chip, which is {} here and has the physical id {}; give each "
                      "rank its own, by the device's id or with ASCEND_RT_VISIBLE_DEVICES",
                      npu_.name(), peer.chip));
    }
    if (peer.size != size()) {
      throw RunError(fmt::format("a peer's window has {} bytes, and this rank's {}; give all ranks one size",
                                 peer.size, size()));
    }
    return peer;
  }

  cann::Handle import_memory(const Offer& peer) const try {
    cann::Handle physical = nullptr;
    if (peer.kind == ShareKind::Fabric) {
      npu_.cann().aclrtMemImportFromShareableHandleV2(&peer.fabric, peer.kind, 0, &physical);
    } else {
      npu_.cann().aclrtMemImportFromShareableHandle(peer.plain, npu_.id(), &physical);
    }
    return physical;
  } catch (const cann::CallError& error) {
    throw RunError(fmt::format("{} cannot map the window of the chip with the physical id {}. Check that its "
                               "rank is another process, which still has that window.\n{}",
                               npu_.name(), peer.chip, error.what()),
                   error.code());
  }

  Npu& npu_;
  Offer offer_{};
  std::optional<Mapping> own_;
  std::map<std::string, Mapping> peers_;  // By their handles.
};

}  // namespace

std::unique_ptr<ranks::Window> make_window(Npu& npu, uint64_t bytes) {
  return std::make_unique<NpuWindow>(npu, bytes);
}

}  // namespace tilestitch::ascend
