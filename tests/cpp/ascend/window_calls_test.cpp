// The emulator must refuse what CANN refuses of the calls that make a window.
#include <dlfcn.h>

#include <set>

#include "ascend/peer.h"

namespace tilestitch::ascend {
namespace {

using namespace cann;

// One that tilestitch itself does not make.
template <class... Arguments>
Status call(const char* name, Arguments... arguments) {
  void* library = dlopen((toolkit() / "lib64/libascendcl.so").c_str(), RTLD_LAZY);
  return reinterpret_cast<Status (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

// The steps of a window, one at a time.
struct Steps {
  explicit Steps(int id = unused_id()) : id(id) {}

  Handle allocate() const {
    Handle physical = nullptr;
    cann.aclrtMallocPhysical(&physical, kGranule, &memory, 0);
    return physical;
  }

  char* reserve(uint64_t size = kGranule) const {
    void* address = nullptr;
    cann.aclrtReserveMemAddress(&address, size, 0, nullptr, 0);
    return static_cast<char*>(address);
  }

  Status map(char* address, Handle physical) const {
    return cann.aclrtMapMem.attempt(address, kGranule, 0, physical, 0);
  }

  uint64_t map_for_use(Handle physical) const {
    char* const address = reserve();
    cann.aclrtMapMem(address, kGranule, 0, physical, 0);
    cann.aclrtMemSetAccess(address, kGranule, &access, 1);
    return reinterpret_cast<uint64_t>(address);
  }

  uint64_t share(Handle physical, uint64_t flags = kAnyImporter) const {
    uint64_t token = 0;
    cann.aclrtMemExportToShareableHandle(physical, 0, flags, &token);
    return token;
  }

  int32_t poll(int peer) const {
    int32_t status = -1;
    cann.aclrtDevicePeerAccessStatus(id, peer, &status);
    return status;
  }

  void reach(int peer) const {
    EXPECT_EQ(call("aclrtDeviceEnablePeerAccess", peer, 0), 0);
    poll(peer);
  }

  Status import_plain(const std::string& token) {
    return cann.aclrtMemImportFromShareableHandle.attempt(std::stoull(token), id, &imported);
  }

  const int id;
  Npu& npu = open_npu(id);
  const Toolkit& cann = npu.cann();
  const PhysicalMemory memory{.pages = Pages::NormalHbm, .location = {static_cast<uint32_t>(id), kOnDevice}};
  const MemoryAccess access{Access::ReadWrite, {npu.driver_id(), kOnDevice}};
  Handle imported = nullptr;
};

class WindowCalls : public testing::Test, protected Steps {};

TEST_F(WindowCalls, ChecksAnAllocation) {
  size_t granule = 0;
  const auto& granularity = cann.aclrtMemGetAllocationGranularity;
  EXPECT_EQ(granularity.attempt(nullptr, 0, &granule), kInvalidArgument);
  EXPECT_EQ(granularity.attempt(&memory, 0, nullptr), kInvalidArgument);
  granularity(&memory, 0, &granule);
  EXPECT_EQ(granule, kGranule);

  Handle physical = nullptr;
  const auto& make = cann.aclrtMallocPhysical;
  EXPECT_EQ(make.attempt(nullptr, kGranule, &memory, 0), kInvalidArgument);
  EXPECT_EQ(make.attempt(&physical, kGranule, nullptr, 0), kInvalidArgument);
  EXPECT_EQ(make.attempt(&physical, 0, &memory, 0), kInvalidArgument);
  EXPECT_EQ(make.attempt(&physical, kGranule, &memory, 1), kInvalidArgument);
  EXPECT_EQ(make.attempt(&physical, kGranule + 4096, &memory, 0), kInvalidParameter);
  const PhysicalMemory wrong[] = {{2, 0, memory.pages, memory.location},
                                  {0, 1, memory.pages, memory.location},
                                  {0, 0, Pages{}, memory.location},
                                  {0, 0, memory.pages, {memory.location.id, 2}}};
  for (const PhysicalMemory& kind : wrong)
    EXPECT_EQ(make.attempt(&physical, kGranule, &kind, 0), kInvalidArgument);

  physical = allocate();
  EXPECT_EQ(cann.aclrtFreePhysical.attempt(nullptr), kInvalidArgument);
  EXPECT_EQ(cann.aclrtFreePhysical.attempt(physical), 0);
  EXPECT_EQ(cann.aclrtFreePhysical.attempt(physical), kInvalidHandle);
}

TEST_F(WindowCalls, ChecksAReservation) {
  void* address = nullptr;
  const auto& make = cann.aclrtReserveMemAddress;
  EXPECT_EQ(make.attempt(nullptr, kGranule, 0, nullptr, 0), kInvalidArgument);
  EXPECT_EQ(make.attempt(&address, 0, 0, nullptr, 0), kInvalidArgument);
  EXPECT_EQ(make.attempt(&address, kGranule, 0, nullptr, 2), kInvalidArgument);
  EXPECT_EQ(make.attempt(&address, kGranule, kGranule, nullptr, 0), kInvalidParameter);
  EXPECT_EQ(make.attempt(&address, kGranule, 0, reserve(), 0), kNotSupported);
  EXPECT_EQ(cann.aclrtReleaseMemAddress.attempt(nullptr), kInvalidArgument);
  EXPECT_EQ(cann.aclrtReleaseMemAddress.attempt(reserve() + 8), kInvalidParameter);

  std::set<uint64_t> strides;
  for (auto previous = reinterpret_cast<uint64_t>(reserve()); strides.size() < 4;) {
    const auto next = reinterpret_cast<uint64_t>(reserve());
    ASSERT_TRUE(strides.insert(next - previous).second);
    previous = next;
  }
}

TEST_F(WindowCalls, ChecksAMapping) {
  const Handle physical = allocate();
  char* const address = reserve(2 * kGranule);
  EXPECT_EQ(map(nullptr, physical), kInvalidArgument);
  EXPECT_EQ(map(address, nullptr), kInvalidArgument);
  EXPECT_EQ(cann.aclrtMapMem.attempt(address, 0, 0, physical, 0), kInvalidArgument);
  EXPECT_EQ(cann.aclrtMapMem.attempt(address, kGranule, 0, physical, 1), kInvalidArgument);
  EXPECT_EQ(cann.aclrtMapMem.attempt(address, kGranule, 4096, physical, 0), kInvalidParameter);
  EXPECT_EQ(cann.aclrtMapMem.attempt(address, 2 * kGranule, 0, physical, 0), kInvalidParameter);
  EXPECT_EQ(map(address + 4096, physical), kInvalidParameter);
  EXPECT_EQ(map(address + 2 * kGranule, physical), kInvalidParameter);
  EXPECT_EQ(map(address, physical), 0);
  EXPECT_EQ(map(address, allocate()), kInvalidParameter);
  const Handle foreign = Steps().allocate();
  cann.rtSetDevice(id);
  EXPECT_EQ(map(address + kGranule, foreign), kInvalidParameter);
  EXPECT_EQ(map(address + kGranule, allocate()), 0);

  EXPECT_EQ(cann.aclrtUnmapMem.attempt(nullptr), kInvalidArgument);
  EXPECT_EQ(cann.aclrtUnmapMem.attempt(address), 0);
  EXPECT_EQ(cann.aclrtUnmapMem.attempt(address), kInvalidParameter);
  EXPECT_EQ(cann.aclrtReleaseMemAddress.attempt(address), kInvalidParameter);
  EXPECT_EQ(cann.aclrtUnmapMem.attempt(address + kGranule), 0);
  EXPECT_EQ(cann.aclrtReleaseMemAddress.attempt(address), 0);
}

TEST_F(WindowCalls, GivesAccessOnlyToAWholeMapping) {
  char* const address = reserve(2 * kGranule);
  const auto start = reinterpret_cast<uint64_t>(address);
  const auto& allow = cann.aclrtMemSetAccess;
  EXPECT_EQ(allow.attempt(address, kGranule, &access, 1), kInvalidParameter);
  map(address, allocate());
  EXPECT_THROW(word_at(npu, start), CallError);
  EXPECT_EQ(allow.attempt(nullptr, kGranule, &access, 1), kInvalidParameter);
  EXPECT_EQ(allow.attempt(address, kGranule, nullptr, 1), kInvalidParameter);
  EXPECT_EQ(allow.attempt(address, 4096, &access, 1), kInvalidParameter);
  EXPECT_EQ(allow.attempt(address, kGranule, &access, 1), 0);

  EXPECT_EQ(word_at(npu, start), 0xCDCDCDCDCDCDCDCD);
  EXPECT_THROW(word_at(npu, start + kGranule - 4), CallError);
  EXPECT_EQ(cann.rtFree.attempt(address), kInvalidParameter);
  EXPECT_EQ(cann.aclrtMemset.attempt(nullptr, 8, 0, 8), kInvalidArgument);
  EXPECT_EQ(cann.aclrtMemset.attempt(address, 4, 0, 8), kInvalidParameter);
  EXPECT_EQ(cann.aclrtMemset.attempt(address + kGranule, 8, 0, 8), kInvalidParameter);
  cann.aclrtMemset(address, 8, 1, 3);
  EXPECT_EQ(word_at(npu, start), 0xCDCDCDCDCD010101);
}

TEST(WindowIds, AreLogicalOrTheDriversAsInCann) {
  const Peer child([](const Line&) {
    const Variable visible("ASCEND_RT_VISIBLE_DEVICES", "6,4");
    const Steps steps(kOnlyVisibleId);
    const PhysicalMemory by_drivers{.pages = Pages::NormalHbm, .location = {6, kOnDevice}};
    Handle physical = nullptr;
    EXPECT_EQ(steps.cann.aclrtMallocPhysical.attempt(&physical, kGranule, &by_drivers, 0), kInvalidDevice);
    auto* address = reinterpret_cast<void*>(steps.map_for_use(steps.allocate()));
    const MemoryAccess by_logical{Access::ReadWrite, {0, kOnDevice}};
    EXPECT_EQ(steps.cann.aclrtMemSetAccess.attempt(address, kGranule, &by_logical, 1), kDriverError);

    EXPECT_EQ(call("aclrtDeviceEnablePeerAccess", 4, 0), kInvalidDevice);
    EXPECT_EQ(call("aclrtDeviceEnablePeerAccess", 1, 0), 0);
    EXPECT_EQ(steps.poll(4), 0);
    EXPECT_EQ(steps.poll(4), 1);
    EXPECT_EQ(steps.poll(1), 0);
  });
}

TEST_F(WindowCalls, ChecksPeerAccess) {
  const Steps other;
  EXPECT_EQ(call("aclrtDeviceEnablePeerAccess", other.id, 0), kInvalidArgument);
  EXPECT_EQ(call("aclrtDeviceEnablePeerAccess", id, 1), kUnsupportedArgument);
  EXPECT_EQ(cann.aclrtDevicePeerAccessStatus.attempt(other.id, id, nullptr), kInvalidArgument);
  other.reach(id);
  EXPECT_EQ(other.poll(id), 1);
  EXPECT_EQ(call("aclrtDeviceEnablePeerAccess", id, 0), kDriverError);
  cann.rtSetDevice(id);
  poll(other.id);
  EXPECT_EQ(poll(other.id), 0);
}

TEST_F(WindowCalls, ChecksAnExport) {
  const Handle physical = allocate();
  uint64_t token = 0;
  FabricHandle fabric{};
  const auto& plain = cann.aclrtMemExportToShareableHandle;
  const auto& any = cann.aclrtMemExportToShareableHandleV2;
  EXPECT_EQ(plain.attempt(nullptr, 0, 1, &token), kInvalidArgument);
  EXPECT_EQ(plain.attempt(physical, 0, 1, nullptr), kInvalidArgument);
  EXPECT_EQ(plain.attempt(physical, 2, 1, &token), kInvalidArgument);
  EXPECT_EQ(plain.attempt(physical, 0, 2, &token), kInvalidParameter);
  EXPECT_EQ(any.attempt(physical, 1, ShareKind{}, &fabric), kInvalidParameter);
  {
    const Variable without("TILESTITCH_EMULATOR_FABRIC", "0");
    EXPECT_EQ(any.attempt(physical, 1, ShareKind::Fabric, &fabric), kNotSupported);
  }
  EXPECT_EQ(any.attempt(physical, 1, ShareKind::Fabric, &fabric), 0);
  EXPECT_EQ(plain.attempt(physical, 0, 1, &token), kInvalidParameter);

  const auto& take = cann.aclrtMemImportFromShareableHandleV2;
  EXPECT_EQ(take.attempt(nullptr, ShareKind::Fabric, 0, &imported), kInvalidArgument);
  EXPECT_EQ(take.attempt(&fabric, ShareKind::Fabric, 0, nullptr), kInvalidArgument);
  EXPECT_EQ(take.attempt(&fabric, ShareKind::Fabric, 1, &imported), kInvalidArgument);
  fresh_npu();  // Not even on another of the exporter's devices.
  EXPECT_EQ(take.attempt(&fabric, ShareKind::Fabric, 0, &imported), kInvalidParameter);
  EXPECT_THAT(cann.recent_error(), testing::EndsWith("cannot import what it has exported"));

  const Toolkit& a5 = fresh_npu(ChipId::A5).cann();
  EXPECT_EQ(a5.aclrtMemExportToShareableHandleV2.attempt(physical, 1, ShareKind::Fabric, &fabric),
            kNotSupported);
}

TEST_F(WindowCalls, ChecksAnImport) {
  const int peer_id = unused_id();
  const Peer peer([&](const Line& line) {
    const Steps steps(peer_id);
    const Handle physical = steps.allocate();
    const uint64_t address = steps.map_for_use(physical);
    set_word(steps.npu, address, 3);
    line.exchange(std::to_string(steps.share(physical)));
    steps.cann.aclrtUnmapMem(reinterpret_cast<void*>(address));
    steps.cann.aclrtFreePhysical(physical);
    steps.share(steps.allocate());  // It gets the same descriptor.
    line.exchange();
  });
  const std::string token = peer.hear();
  EXPECT_EQ(import_plain("0"), kInvalidParameter);
  EXPECT_EQ(import_plain(token), kDriverError);
  reach(peer_id);
  ASSERT_EQ(import_plain(token), 0);
  EXPECT_EQ(import_plain(token), kInvalidParameter);

  char* const mixed = reserve(2 * kGranule);
  EXPECT_EQ(map(mixed, allocate()), 0);
  EXPECT_EQ(map(mixed + kGranule, imported), kInvalidParameter);

  const uint64_t address = map_for_use(imported);
  cann.aclrtFreePhysical(imported);
  peer.exchange();
  EXPECT_EQ(word_at(npu, address), 3U);
  EXPECT_EQ(import_plain(token), kInvalidParameter);
}

TEST_F(WindowCalls, ImportsOnlyWhenListedUnlessAnyMay) {
  const int peer_id = unused_id();
  const Peer peer([&](const Line& line) {
    const Steps steps(peer_id);
    const uint64_t token = steps.share(steps.allocate(), /*flags=*/0);
    int32_t importer = std::stoi(line.exchange(std::to_string(token)));
    EXPECT_EQ(call("aclrtMemSetPidToShareableHandle", token, &importer, size_t{0}), kInvalidArgument);
    EXPECT_EQ(call("aclrtMemSetPidToShareableHandle", token + 1, &importer, size_t{1}), kInvalidParameter);
    EXPECT_EQ(call("aclrtMemSetPidToShareableHandle", token, &importer, size_t{1}), 0);
    line.exchange();
  });
  const std::string token = peer.hear();
  reach(peer_id);
  EXPECT_EQ(import_plain(token), kInvalidParameter);
  int32_t process = 0;
  EXPECT_EQ(call("aclrtDeviceGetBareTgid", &process), 0);
  peer.exchange(std::to_string(process));
  EXPECT_EQ(import_plain(token), 0);
}

TEST_F(WindowCalls, KeepsMemoryInAFileWithNoNameForOneUser) {
  // The lowest bits of a plain handle are the device's process, and the next its descriptor.
  const uint64_t token = share(allocate());
  const std::filesystem::path file =
      "/proc/" + std::to_string(token % (1 << 22)) + "/fd/" + std::to_string((token >> 22) % (1 << 20));
  EXPECT_EQ(hard_link_count(file), 0U);
  using std::filesystem::perms;
  EXPECT_EQ(status(file).permissions(), perms::owner_read | perms::owner_write);
}

TEST(WindowLeaks, AreLoggedWhenTheDeviceEnds) {
  const CallLog log;
  const Steps steps;
  make_window(steps.npu, 1);
  steps.map_for_use(steps.allocate());
  steps.reserve();
  EXPECT_EQ(call("rtDeviceResetForce", steps.id), 0);
  EXPECT_EQ(log.count("leaked a mapping of 2097152 bytes"), 1);
  EXPECT_EQ(log.count("leaked a reservation"), 2);
  EXPECT_EQ(log.count("leaked physical memory"), 1);
}

}  // namespace
}  // namespace tilestitch::ascend
