// Windows between emulated chips, each with a host process of its own.
#include <thread>

#include "ascend/host/device.h"
#include "ascend/peer.h"

namespace tilestitch::ascend {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using namespace std::chrono_literals;

constexpr char kFabricExport[] = "aclrtMemExportToShareableHandleV2";
constexpr char kPlainExport[] = "aclrtMemExportToShareableHandle ";

uint64_t connect(ranks::Window& window, const std::string& handle) {
  window.admit(handle);
  return window.map(handle);
}

void expect_all_released(const CallLog& log) {
  const auto made = [&](const char* call) { return log.count(call, "= 0"); };
  EXPECT_EQ(made("aclrtMallocPhysical") + made("aclrtMemImport"), made("aclrtFreePhysical"));
  EXPECT_EQ(made("aclrtReserveMemAddress"), made("aclrtReleaseMemAddress"));
  EXPECT_EQ(made("aclrtMapMem"), made("aclrtUnmapMem"));
}

// Each rank writes its mark at the end of the other's window.
void trade_marks(Npu& npu, const Line& line, uint64_t mine, uint64_t theirs) {
  const auto window = make_window(npu, 2 * kGranule + 1);
  ASSERT_EQ(window->size(), 3 * kGranule);
  std::string bytes(window->size(), '?');
  window->read(0, bytes.data(), bytes.size());
  EXPECT_EQ(bytes.find_first_not_of('\0'), std::string::npos);
  window->write(8, bytes_of(mine));

  const uint64_t peer = connect(*window, line.exchange(window->handle()));
  const uint64_t last = window->size() - 8;
  EXPECT_EQ(word_at(npu, peer + 8), theirs);
  set_word(npu, peer + last, mine);
  const std::string address = std::to_string(window->address());
  EXPECT_NE(line.exchange(address), address);
  uint64_t arrived = 0;
  window->read(last, &arrived, sizeof arrived);
  EXPECT_EQ(arrived, theirs);
}

struct Way {
  const char* name;
  ChipId chip;
  const char* fabric;
  int fabric_exports;
  int plain_exports;
};

class EachWay : public testing::TestWithParam<Way> {
 protected:
  const Variable fabric{"TILESTITCH_EMULATOR_FABRIC", GetParam().fabric};
  const ChipId chip = GetParam().chip;
};
INSTANTIATE_TEST_SUITE_P(Window, EachWay,
                         testing::Values(Way{"Fabric", ChipId::A2A3, "1", 1, 0},
                                         Way{"FallBack", ChipId::A2A3, "0", 1, 1},
                                         Way{"A5", ChipId::A5, "1", 0, 1}),
                         [](const auto& info) { return info.param.name; });

TEST_P(EachWay, TwoProcessesSeeEachOthersWrites) {
  const int id = unused_id();
  const Peer peer([&](const Line& line) {
    Npu& npu = open_npu(id, chip);
    trade_marks(npu, line, 22, 11);
    trade_marks(npu, line, 44, 33);
  });
  const CallLog log;
  Npu& npu = fresh_npu(chip);
  trade_marks(npu, peer, 11, 22);
  trade_marks(npu, peer, 33, 44);
  EXPECT_EQ(log.count(kFabricExport), 2 * GetParam().fabric_exports);
  EXPECT_EQ(log.count(kPlainExport), 2 * GetParam().plain_exports);
  EXPECT_EQ(log.count("rtEnableP2P"), GetParam().plain_exports);
  expect_all_released(log);
}

TEST_P(EachWay, EachRankMaySeeOnlyItsOwnChip) {
  const auto rank = [this](const char* visible, const Line& line, uint64_t mine, uint64_t theirs) {
    const Variable only("ASCEND_RT_VISIBLE_DEVICES", visible);
    trade_marks(open_npu(kOnlyVisibleId, chip), line, mine, theirs);
  };
  const Peer first([&](const Line&) {
    const Peer second([&](const Line& line) { rank("5", line, 22, 11); });
    rank("3", second, 11, 22);
  });
}

TEST_P(EachWay, AFailedCallUndoesItsStepsAndARetryMapsOnce) {
  const int id = unused_id();
  const Peer peer([&](const Line& line) {
    const auto window = make_window(open_npu(id, chip), 1);
    window->write(0, bytes_of(uint64_t{7}));
    line.exchange(window->handle());
  });
  const std::string handle = peer.hear();
  for (int nth = 1;; ++nth) {
    Npu& npu = fresh_npu(chip);  // Peer access lasts, and its calls are to fail too.
    const CallLog log;
    std::unique_ptr<ranks::Window> window;
    const auto work = [&] {
      if (!window) window = make_window(npu, 1);
      return connect(*window, handle);
    };
    const std::string error = [&] {
      const Variable failure("TILESTITCH_EMULATOR_FAIL", "*:" + std::to_string(nth));
      return error_of(work);
    }();
    if (log.count("", "= 507000") == 0) {
      EXPECT_GT(nth, 15);
      break;
    }
    if (error == "no error") {
      // Only a release may fail unnoticed, on the way from the fabric to the plain kind.
      const auto failed = [&](const char* call) { return log.count(call, "= 507000"); };
      EXPECT_EQ(log.count(kFabricExport, "= 207000"), 1);
      EXPECT_EQ(failed("rtCtx") + failed("aclrtUnmap") + failed("aclrtRelease") + failed("aclrtFree"), 1);
      continue;
    }
    EXPECT_THAT(error, HasSubstr(" failed with 507000"));
    EXPECT_EQ(log.count("aclrtReserveMemAddress", "= 0") - log.count("aclrtReleaseMemAddress", "= 0"),
              window ? 1 : 0)
        << error;
    const uint64_t address = work();
    EXPECT_EQ(word_at(npu, address), 7U) << error;
    EXPECT_EQ(work(), address);
    window.reset();
    expect_all_released(log);
  }
}

TEST(Window, NothingIsFreedOnAFaultedDevice) {
  const Peer peer = idle_peer();
  Npu& npu = fresh_npu();
  auto window = make_window(npu, 1);
  connect(*window, peer.hear());
  npu.give_up("a kernel crashed");
  const CallLog log;
  EXPECT_THAT(error_of([&] { window->write(0, "x"); }), HasSubstr("a kernel crashed"));
  window.reset();
  EXPECT_EQ(log.count("rt") + log.count("acl"), 0);
}

TEST(Window, NothingIsFreedWhileTheProcessExits) {
  const Peer peer([id = unused_id()](const Line& line) {
    static std::unique_ptr<ranks::Window> window;
    static const Line* const test = &line;
    // Before the device is opened, so it runs after the back end's own handler.
    std::atexit([] {
      {
        const CallLog log;
        window.reset();
        test->say(std::to_string(log.count("rt") + log.count("acl")) + " calls");
      }
      _exit(0);
    });
    window = make_window(open_npu(id), 1);
    std::exit(1);
  });
  EXPECT_EQ(peer.hear(), "0 calls");
}

TEST(Window, ServesThreadsThatHaveNoDevice) {
  const Peer peer = idle_peer();
  AscendDevice device(fresh_npu(), LaunchPath::Rts, /*built=*/std::nullopt, {});
  const auto on_new_thread = [](auto action) { std::thread(action).join(); };
  std::unique_ptr<ranks::Window> window;
  int64_t other = 0;
  on_new_thread([&] { window = device.make_window(1); });
  on_new_thread([&] { other = static_cast<int64_t>(connect(*window, peer.hear())); });
  on_new_thread([&] { window->write(4, "tile"); });

  std::string first(4, '?');
  std::string second(4, '?');
  const auto on_host = [](std::string& text) {
    return run::bytes_at(reinterpret_cast<int64_t>(text.data()), 4);
  };
  on_new_thread([&] { window->read(4, first.data(), 4); });
  device.upload(on_host(first), run::bytes_at(other, 4));
  device.download(run::bytes_at(other, 4), on_host(second));
  EXPECT_EQ(second, "tile");

  const CallLog log;
  on_new_thread([&] { window.reset(); });
  EXPECT_EQ(log.count("aclrtFreePhysical", "= 0"), 2);
}

TEST(Window, RefusesPeersThatDoNotFit) {
  const int id = unused_id();
  const Peer larger = idle_peer(kGranule + 1);
  const Peer neighbour = idle_peer(1, id);
  const auto window = make_window(open_npu(id), 1);
  const std::pair<std::string, const char*> refusals[] = {
      {larger.hear(), "has 4194304 bytes, and this rank's 2097152; give all ranks one size"},
      {neighbour.hear(), "two ranks are on one chip"},
      {"/proc/1/fd/3", "give all ranks one kind of device"}};
  for (const auto& refusal : refusals) {
    EXPECT_THAT(error_of([&] { window->admit(refusal.first); }), HasSubstr(refusal.second));
    EXPECT_THAT(error_of([&] { window->map(refusal.first); }), HasSubstr(refusal.second));
  }
}

TEST(Window, RefusesMoreThanTheDeviceHas) {
  Npu& npu = fresh_npu();
  for (const uint64_t bytes : {uint64_t{1} << 40, UINT64_MAX})
    EXPECT_THAT(error_of([&] { make_window(npu, bytes); }), HasSubstr("out of"));
}

TEST(Window, KeepsPeerAccessThatAnotherLibraryHasEnabled) {
  const Variable fabric("TILESTITCH_EMULATOR_FABRIC", "0");
  const int id = unused_id();
  const Peer peer = idle_peer(1, id);
  Npu& npu = fresh_npu();
  int32_t status = 0;
  npu.cann().rtEnableP2P(npu.id(), id, 0);
  npu.cann().aclrtDevicePeerAccessStatus(npu.id(), id, &status);
  EXPECT_EQ(error_of([&] { connect(*make_window(npu, 1), peer.hear()); }), "no error");
}

TEST(Window, AKilledRanksMemoryLastsOnlyWhereItIsMapped) {
  Peer peer = idle_peer();
  const std::string handle = peer.hear();
  const Peer latecomer([&, id = unused_id()](const Line& line) {
    Npu& npu = open_npu(id);
    line.hear();
    // The device's process ends a moment after its host.
    std::string error = "no error";
    for (int tries = 0; tries < 2000 && error == "no error"; ++tries) {
      std::this_thread::sleep_for(5ms);
      error = error_of([&] { connect(*make_window(npu, 1), handle); });
    }
    EXPECT_THAT(error, AllOf(HasSubstr("which still has that window"), HasSubstr("its process has ended")));
    line.say();
  });
  Npu& npu = fresh_npu();
  const auto window = make_window(npu, 1);
  const uint64_t address = connect(*window, handle);
  set_word(npu, address, 5);
  peer.kill();
  latecomer.exchange();
  EXPECT_EQ(word_at(npu, address), 5U);
}

// A device with a window and a mapped peer, which runs window_kernel.cpp.
class WindowOnCores : public testing::Test {
 protected:
  static std::string image_of(const std::string& library) {
    return std::string(16, '\0') + std::string(bytes_of(library.size())) + library;
  }

  void relay(uint64_t from, uint64_t to) const {
    const cann::DeviceBinary binary{cann::kGeneralBinary, 0, library.data(), library.size()};
    cann::Handle handle = nullptr;
    npu.cann().rtRegisterAllKernel(&binary, &handle);
    uint64_t words[] = {from, to, image.address()};
    cann::AicoreArguments arguments{.bytes = words, .size = sizeof words};
    npu.cann().rtKernelLaunchWithHandleV2(handle, 0, 1, &arguments, nullptr, stream.handle(), nullptr);
  }

  const Variable standstill{"TILESTITCH_EMULATOR_STANDSTILL_MS", "50"};
  Npu& npu = fresh_npu();
  const std::string library = read_file(WINDOW_KERNEL);
  const DeviceBuffer image{npu, image_of(library)};
  const Stream stream{npu};
  std::unique_ptr<ranks::Window> window = make_window(npu, 1);
};

TEST_F(WindowOnCores, AKernelWaitsForALateRank) {
  const Peer peer([id = unused_id()](const Line& line) {
    Npu& theirs = open_npu(id);
    const auto own = make_window(theirs, 1);
    const uint64_t other = connect(*own, line.exchange(own->handle()));
    line.hear();
    std::this_thread::sleep_for(300ms);
    set_word(theirs, other, 9);
    line.hear();
    EXPECT_EQ(word_at(theirs, own->address()), 9U);
  });
  const uint64_t other = connect(*window, peer.exchange(window->handle()));
  relay(window->address(), other);
  peer.say();
  stream.finish();
  relay(other, window->address() + 8);
  stream.finish();
  EXPECT_EQ(word_at(npu, window->address() + 8), 9U);
}

TEST_F(WindowOnCores, AStandstillIsADeadlockOnceNoPeerIsMapped) {
  const Peer peer = idle_peer();
  connect(*make_window(npu, 1), peer.hear());
  relay(window->address(), window->address() + 8);
  EXPECT_THAT(error_of([&] { stream.finish(); }), HasSubstr("deadlock"));
}

#ifndef __SANITIZE_THREAD__  // It cannot follow the jump out of a fault's handler.
TEST_F(WindowOnCores, AnAddressFaultsWithoutAccess) {
  const cann::MemoryAccess none{cann::Access::None, {npu.driver_id(), cann::kOnDevice}};
  npu.cann().aclrtMemSetAccess(reinterpret_cast<void*>(window->address()), kGranule, &none, 1);
  relay(window->address(), window->address());
  EXPECT_THAT(error_of([&] { stream.finish(); }), HasSubstr("a kernel crashed"));
}

TEST_F(WindowOnCores, AnAddressFaultsOnceUnmapped) {
  npu.cann().aclrtUnmapMem(reinterpret_cast<void*>(window->address()));
  relay(window->address(), window->address());
  EXPECT_THAT(error_of([&] { stream.finish(); }), HasSubstr("a kernel crashed"));
}
#endif

TEST(Window, TheAicpuReachesBothWindows) {
  const Peer peer = idle_peer();
  Npu& npu = fresh_npu();
  const auto window = make_window(npu, 1);
  const AicpuLibrary library(npu, LaunchPath::Rts, bootstrap(npu, dispatcher(), ops()), {"count"});
  const Stream stream(npu);
  for (const uint64_t address : {window->address(), connect(*window, peer.hear())}) {
    set_word(npu, address, 10);
    library.launch(stream, 0, bytes_of(address), /*blocks=*/3, AicpuLibrary::Watchdog::On);
    stream.finish();
    EXPECT_EQ(word_at(npu, address), 13U);
  }
}

}  // namespace
}  // namespace tilestitch::ascend
